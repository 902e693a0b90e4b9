// Makes batches ahead of their use, on a thread of its own.
#pragma once

#include <array>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "data/batches/dataset.h"

namespace espalier {

/// Holds at most a few batches, so memory does not grow with the data set.
class BatchQueue {
public:
    /// `make(number, batch)` is called on that thread, for each number from `first` up to `end` in
    /// turn.
    BatchQueue(std::int64_t first, std::int64_t end,
               std::function<void(std::int64_t, Batch&)> make);
    BatchQueue(const BatchQueue&) = delete;
    BatchQueue& operator=(const BatchQueue&) = delete;
    ~BatchQueue();

    /// The next batch, valid until the next call. Throws whatever `make` threw for it.
    const Batch& next();

private:
    void work(std::int64_t first, const std::function<void(std::int64_t, Batch&)>& make);

    /// One is in use, and the others are ready or being made.
    std::array<Batch, 3> slots_;
    std::int64_t count_;
    std::mutex mutex_;
    std::condition_variable changed_;
    std::int64_t made_ = 0;
    std::int64_t taken_ = 0;
    std::exception_ptr failure_;
    bool closing_ = false;
    std::thread thread_;
};

}  // namespace espalier
