#include "trainer/learner.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels_cl/layout.h"
#include "trainer/objective.h"
#include "trainer/optimizer.h"

namespace espalier {

Learner::Learner(Device& device, const Graph& graph, const std::vector<Shape>& inputs,
                 const StageSettings& settings)
    : Learner(device, graph_for_loss(graph, settings.loss), inputs, settings,
              select_parameters(graph, settings)) {}

Learner::Learner(Device& device, const Graph& trained, const std::vector<Shape>& inputs,
                 const StageSettings& settings, const Selection& selection)
    : device_(device),
      loss_(settings.loss),
      optimizer_(settings.optimizer),
      parameters_(device, trained, selection, settings),
      passes_(bind_passes(device, trained, inputs, settings, selection, parameters_)) {}

void Learner::start(const Graph& graph, const Masks& masks, const Moments& moments) {
    parameters_.write(graph, masks);
    parameters_.write_moments(moments);
}

void Learner::anneal(std::int64_t iteration, std::int64_t iterations) {
    if (passes_.annealing) passes_.annealing->set(softness_left(iteration, iterations));
}

void Learner::present(const Batch& batch, std::uint64_t seed, const std::vector<Goal>& goals) {
    if (batches_ > 0) {
        parameters_.hold_gradients(batches_ == 1);
        loss_sum_ += read_loss();
    }
    ++batches_;
    for (std::size_t i = 0; i < batch.inputs.size(); ++i)
        write_activation(device_, passes_.inputs.at(i), batch.inputs[i]);
    write_targets(batch, goals);
    if (passes_.seed.memory)
        device_.write(passes_.seed, std::vector{static_cast<std::uint32_t>(seed)});
    for (const Launch& launch : passes_.launches) launch.enqueue();
}

double Learner::update(std::int64_t iteration, std::int64_t iterations) {
    const std::int64_t batches = std::exchange(batches_, 0);
    Update step = update_at(optimizer_, iteration, iterations);
    step.gradient_scale = 1 / static_cast<float>(batches);
    parameters_.update(step, batches > 1);
    return (std::exchange(loss_sum_, 0) + read_loss()) / static_cast<double>(batches);
}

void Learner::write_targets(const Batch& batch, const std::vector<Goal>& goals) {
    std::size_t next_goal = 0;
    for (const LossTerm& term : passes_.terms) {
        const Buffer& targets = term.buffers.targets;
        auto divisor = static_cast<double>(targets.size);
        if (term.taught) {
            const Goal& goal = goals.at(next_goal++);
            write_activation(device_, targets, goal.values);
            divisor /=
                loss_ == Loss::cross_entropy ? static_cast<double>(term.shape[1]) : goal.weight;
        } else if (loss_ == Loss::cross_entropy) {
            device_.write(targets, batch.labels);
            divisor = std::max(1.0, divisor - static_cast<double>(
                                                  std::ranges::count(batch.labels, ignored_label)));
        } else {
            write_activation(device_, targets, {term.shape, batch.targets.values});
        }
        device_.write(term.buffers.weight, std::vector{static_cast<float>(term.share / divisor)});
    }
}

double Learner::read_loss() {
    double loss = 0;
    for (const LossTerm& term : passes_.terms) {
        const std::vector<float> parts = device_.read(term.buffers.parts, loss_parts);
        loss = std::accumulate(parts.begin(), parts.end(), loss);
    }
    return loss;
}

}  // namespace espalier
