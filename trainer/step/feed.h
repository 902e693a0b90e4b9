// Sends a batch to the device without waiting for it, and brings back the loss.
#pragma once

#include <deque>

#include "data/batches/dataset.h"
#include "trainer/ranks/ranks.h"
#include "trainer/step/passes.h"

namespace espalier {

/// What a teacher gives for a tensor, and the factor on the mean distance from that.
struct Goal {
    Operand values;
    double weight = 1;
};

/// Queues the work that makes the goals from a batch's inputs, which are on the device.
using GoalMaker = std::function<std::vector<Goal>(const std::vector<Operand>& inputs)>;

/// It keeps a copy of all that the device is yet to read.
class Feed {
public:
    /// The loss is a mean over the batches of all the `ranks`, and each gets its own share of that.
    Feed(Device& device, Loss loss, Ranks& ranks) : device_(device), loss_(loss), ranks_(ranks) {}
    Feed(const Feed&) = delete;
    Feed& operator=(const Feed&) = delete;
    ~Feed() { device_.wait(); }

    /// Queues the batch and all the launches. `wait_for_loss` must come before the next call.
    void send(const Passes& passes, const Batch& batch, std::uint64_t seed,
              const GoalMaker& teacher);

    /// Returns while the backward pass still runs, so that the device never waits for the host.
    double wait_for_loss();

private:
    void send_targets(const Passes& passes, const Batch& batch, const std::vector<Goal>& goals);
    void send_values(const Buffer& buffer, const Shape& shape, const std::vector<float>& values);

    Device& device_;
    Loss loss_;
    Ranks& ranks_;
    /// One for each call of `send_values` in a batch; their memory is used again by the next.
    std::deque<std::vector<float>> values_;
    std::size_t values_sent_ = 0;
    std::vector<std::int32_t> labels_;
    std::vector<std::int32_t> seed_;
    std::vector<float> loss_parts_;
    Event loss_read_;
};

}  // namespace espalier
