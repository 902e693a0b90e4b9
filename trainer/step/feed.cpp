#include "trainer/step/feed.h"

#include <algorithm>
#include <numeric>

#include "engine/tensor/layout.h"

namespace espalier {

void Feed::send(const Passes& passes, const Batch& batch, std::uint64_t seed,
                const GoalMaker& teacher) {
    values_sent_ = 0;
    std::vector<Operand> inputs;
    for (const Tensor& input : batch.inputs) {
        inputs.push_back(activation(passes.inputs.at(inputs.size()), input.shape));
        send_values(inputs.back().buffer, input.shape, input.values);
    }
    send_targets(passes, batch, teacher ? teacher(inputs) : std::vector<Goal>{});
    seed_ = {static_cast<std::int32_t>(seed)};
    if (passes.seed) device_.write(passes.seed, seed_, Engine::Copying::queued);

    const std::span launches = passes.launches;
    for (const PassLaunch& each : launches.first(passes.first_backward)) each.launch.enqueue();
    loss_parts_.resize(passes.terms.size() * loss_parts);
    for (std::size_t i = 0; i < passes.terms.size(); ++i) {
        loss_read_ = device_.read_later(passes.terms[i].buffers.parts,
                                        std::span(loss_parts_).subspan(i * loss_parts, loss_parts));
    }
    for (const PassLaunch& each : launches.subspan(passes.first_backward)) each.launch.enqueue();
}

double Feed::wait_for_loss() {
    Device::wait_for(loss_read_);
    return std::accumulate(loss_parts_.begin(), loss_parts_.end(), 0.0);
}

void Feed::send_values(const Buffer& buffer, const Shape& shape, const std::vector<float>& values) {
    if (values_sent_ == values_.size()) values_.emplace_back();
    std::vector<float>& ordered = values_[values_sent_++];
    put_in_device_order(shape, values, ordered);
    device_.write(buffer, ordered, Engine::Copying::queued);
}

void Feed::send_targets(const Passes& passes, const Batch& batch, const std::vector<Goal>& goals) {
    labels_ = batch.labels;
    std::size_t next_goal = 0;
    for (const LossTerm& term : passes.terms) {
        const Buffer& targets = term.buffers.targets;
        const bool labelled = !term.taught && loss_ == Loss::cross_entropy;
        double divisor = ranks_.sum(static_cast<double>(
            targets.size() - (labelled ? std::ranges::count(labels_, ignored_label) : 0)));
        if (term.taught) {
            const Goal& goal = goals.at(next_goal++);
            device_.copy(goal.values, activation(targets, goal.values.shape())).enqueue();
            divisor /=
                loss_ == Loss::cross_entropy ? static_cast<double>(term.shape[1]) : goal.weight;
        } else if (labelled) {
            device_.write(targets, labels_, Engine::Copying::queued);
            divisor = std::max(1.0, divisor);
        } else {
            send_values(targets, term.shape, batch.targets.values);
        }
        send_values(term.buffers.weight, {1}, {static_cast<float>(term.share / divisor)});
    }
}

}  // namespace espalier
