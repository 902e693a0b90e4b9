// The batches of a stage that trains.
#pragma once

#include <utility>

#include "data/batches/dataset.h"
#include "trainer/loop/stage_plan.h"
#include "trainer/ranks/ranks.h"

namespace espalier {

/// Makes a rank's part of batch `number` of a stage. It depends only on the seed, the stage and
/// that number, so a checkpoint needs no generator's state.
class BatchMaker {
public:
    BatchMaker(const Dataset& data, const Stage& stage, Random random, const Ranks& ranks)
        : data_(data),
          size_(stage.settings.batch),
          part_(ranks.part_of(size_)),
          epoch_length_(stage.iterations_per_epoch * stage.settings.accumulate),
          random_(random) {}

    void operator()(std::int64_t number, Batch& batch) {
        const Random epoch = random_.branch(number / epoch_length_);
        const std::int64_t position = number % epoch_length_;
        if (std::exchange(epoch_, number / epoch_length_) != number / epoch_length_)
            order_ = epoch_order(data_.size(), epoch);
        data_.fill_part(std::span(order_).subspan(position * size_, size_), part_.first,
                        part_.samples, batch, epoch.branch(position));
    }

private:
    const Dataset& data_;
    std::int64_t size_;
    RankPart part_;
    std::int64_t epoch_length_;
    Random random_;
    std::int64_t epoch_ = -1;
    std::vector<std::int64_t> order_;
};

}  // namespace espalier
