// Makes batches ahead of their use, on a thread of its own.
#pragma once

#include <functional>

#include "data/dataset.h"

namespace espalier {

/// Holds at most a few batches, so memory does not grow with the data set.
class BatchQueue {
public:
    /// `make(number, batch)` is called on that thread, for each number from `first` up to `end` in
    /// turn.
    BatchQueue(std::int64_t first, std::int64_t end, std::function<void(std::int64_t, Batch&)> make);
    BatchQueue(const BatchQueue&) = delete;
    BatchQueue& operator=(const BatchQueue&) = delete;
    ~BatchQueue();

    /// The next batch, valid until the next call. Throws whatever `make` threw for it.
    const Batch& next();

private:
};

}  // namespace espalier
