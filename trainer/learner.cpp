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
      passes_(bind_passes(device, trained, inputs, loss_, selection, parameters_)) {}

void Learner::start(const Graph& graph, const Masks& masks, const Moments& moments) {
    parameters_.write(graph, masks);
    parameters_.write_moments(moments);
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
    for (std::size_t i = 0; i < passes_.terms.size(); ++i) {
        const LossTerm& term = passes_.terms[i];
        auto divisor = static_cast<double>(term.buffers.targets.size);
        if (loss_ == Loss::cross_entropy) {
            device_.write(term.buffers.targets, batch.labels);
            divisor = std::max(1.0, divisor - static_cast<double>(
                                                  std::ranges::count(batch.labels, ignored_label)));
        } else if (loss_ == Loss::match) {
            write_activation(device_, term.buffers.targets, goals.at(i).values);
            divisor /= goals[i].weight;
        } else {
            write_activation(device_, term.buffers.targets, {term.shape, batch.targets.values});
        }
        device_.write(term.buffers.weight, std::vector{static_cast<float>(1 / divisor)});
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
