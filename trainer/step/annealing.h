// Takes a stage's soft medians down to hard ones.
#pragma once

#include <memory>

#include "kernels_cl/train/pools.h"

namespace espalier {

/// The share of its softness that a median has at `iteration` of a stage. It falls in a line to 0
/// at four fifths, so that the weights and batch norm's statistics settle on the median that ships.
double softness_left(std::int64_t iteration, std::int64_t iterations);

/// What a learner's soft medians share. It starts with all their softness left.
class Annealing {
public:
    explicit Annealing(Device& device);

    void set(double left);

    Softness of(double full) const { return {static_cast<float>(full), left_}; }

    /// Queues `soft` while any softness is left, and `hard` after that.
    Launch either(Launch soft, Launch hard) const;

private:
    Device* device_;
    Buffer left_;
    std::shared_ptr<bool> is_soft_ = std::make_shared<bool>(true);
};

}  // namespace espalier
