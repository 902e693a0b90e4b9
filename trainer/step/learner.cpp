#include "trainer/step/learner.h"

#include <utility>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "graph/rewrite.h"
#include "trainer/objective.h"
#include "trainer/step/optimizer.h"

namespace espalier {
namespace {

/// A CPU's buffers come from the heap. glibc keeps the pages of freed blocks under 32 MB, and
/// larger blocks cannot always use them.
void return_freed_pages() {
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

BatchPart part_taken(Ranks& ranks, std::int64_t batch) {
    if (!ranks.several()) return {};
    const auto [first, samples] = ranks.part_of(batch);
    return {first, samples, batch, [&ranks](std::span<double> values) { ranks.add_up(values); }};
}

}  // namespace

Learner::Learner(Device& device, const Graph& graph, std::vector<Shape> inputs,
                 StageSettings settings, const TrainingTuning& tuning, Ranks& ranks)
    : device_(device),
      ranks_(ranks),
      inputs_(std::move(inputs)),
      settings_(std::move(settings)),
      tuning_(tuning.is_for(device.info()) ? tuning : TrainingTuning{}),
      selection_(select_parameters(graph, settings_)),
      network_(without_values(graph_for_stage(graph, settings_))),
      parameters_(device, network_, selection_, settings_),
      feed_(device, settings_.loss, ranks) {
    bind({});
}

void Learner::bind(const Masks& masks) {
    rest();  // The old activations make room for the new.
    masks_ = masks;
    passes();
}

void Learner::rest() {
    device_.wait();
    passes_.reset();
    exchange_.reset();
    return_freed_pages();
}

Passes& Learner::passes() {
    if (!passes_) {
        return_freed_pages();  // Those of whatever ran while it rested.
        passes_ = bind_passes(device_, network_, inputs_, settings_, selection_, parameters_,
                              masks_, tuning_, part_taken(ranks_, settings_.batch));
        if (ranks_.several())
            exchange_.emplace(device_, ranks_, parameters_, masks_, settings_.accumulate > 1,
                              *passes_);
        if (passes_->annealing) passes_->annealing->set(softness_left_);
    }
    return *passes_;
}

void Learner::start(const Graph& graph, const Masks& masks, const Moments& moments) {
    load(graph, masks);
    parameters_.write_moments(moments);
}

void Learner::load(const Graph& graph, const Masks& masks) {
    parameters_.write(graph, masks);
    if (!masks_.empty() || !masks.empty()) bind(masks);
}

void Learner::anneal(std::int64_t iteration, std::int64_t iterations) {
    softness_left_ = softness_left(iteration, iterations);
    if (auto& annealing = passes().annealing) annealing->set(softness_left_);
}

void Learner::present(const Batch& batch, std::uint64_t seed, const GoalMaker& teacher) {
    if (batches_ > 0) {
        parameters_.hold_gradients(batches_ == 1);
        loss_sum_ += feed_.wait_for_loss();
    }
    const Passes& bound = passes();
    if (++batches_ == settings_.accumulate && exchange_) exchange_->arm();
    feed_.send(bound, batch, seed, teacher);
}

double Learner::update(std::int64_t iteration, std::int64_t iterations) {
    const std::int64_t batches = std::exchange(batches_, 0);
    Update step = update_at(settings_.optimizer, iteration, iterations);
    step.gradient_scale = 1 / static_cast<float>(batches);
    if (exchange_) exchange_->finish();
    parameters_.update(step, batches > 1 && !exchange_);
    return ranks_.sum(std::exchange(loss_sum_, 0) + feed_.wait_for_loss()) /
           static_cast<double>(batches);
}

std::vector<PassLaunch> Learner::step_launches() {
    std::vector<PassLaunch> launches = passes().launches;
    launches.push_back(parameters_.idle_update());
    return launches;
}

}  // namespace espalier
