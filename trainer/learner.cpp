#include "trainer/learner.h"

#include <utility>

#include "graph/rewrite.h"
#include "trainer/objective.h"
#include "trainer/optimizer.h"

namespace espalier {

Learner::Learner(Device& device, const Graph& graph, std::vector<Shape> inputs,
                 StageSettings settings, const TrainingTuning& tuning)
    : device_(device),
      inputs_(std::move(inputs)),
      settings_(std::move(settings)),
      tuning_(tuning.is_for(device.info()) ? tuning : TrainingTuning{}),
      selection_(select_parameters(graph, settings_)),
      network_(without_values(graph_for_loss(graph, settings_.loss))),
      parameters_(device, network_, selection_, settings_),
      feed_(device, settings_.loss) {
    bind({});
}

void Learner::bind(const Masks& masks) {
    device_.wait();
    passes_ = {};  // The old activations make room for the new.
    passes_ =
        bind_passes(device_, network_, inputs_, settings_, selection_, parameters_, masks, tuning_);
    masked_ = !masks.empty();
}

void Learner::start(const Graph& graph, const Masks& masks, const Moments& moments) {
    load(graph, masks);
    parameters_.write_moments(moments);
}

void Learner::load(const Graph& graph, const Masks& masks) {
    parameters_.write(graph, masks);
    if (masked_ || !masks.empty()) bind(masks);
}

void Learner::anneal(std::int64_t iteration, std::int64_t iterations) {
    if (passes_.annealing) passes_.annealing->set(softness_left(iteration, iterations));
}

void Learner::present(const Batch& batch, std::uint64_t seed, const std::vector<Goal>& goals) {
    if (batches_ > 0) {
        parameters_.hold_gradients(batches_ == 1);
        loss_sum_ += feed_.wait_for_loss();
    }
    ++batches_;
    feed_.send(passes_, batch, seed, goals);
}

double Learner::update(std::int64_t iteration, std::int64_t iterations) {
    const std::int64_t batches = std::exchange(batches_, 0);
    Update step = update_at(settings_.optimizer, iteration, iterations);
    step.gradient_scale = 1 / static_cast<float>(batches);
    parameters_.update(step, batches > 1);
    return (std::exchange(loss_sum_, 0) + feed_.wait_for_loss()) / static_cast<double>(batches);
}

std::vector<PassLaunch> Learner::step_launches() const {
    std::vector<PassLaunch> launches = passes_.launches;
    launches.push_back(parameters_.idle_update());
    return launches;
}

}  // namespace espalier
