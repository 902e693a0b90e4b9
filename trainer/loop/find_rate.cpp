#include "trainer/loop/find_rate.h"

#include <cmath>
#include <numeric>

#include "trainer/loop/batch_maker.h"
#include "trainer/step/learner.h"
#include "trainer/step/teacher.h"

namespace espalier {
namespace {

/// Updates at each rate. The loss is taken over the second half of them.
constexpr std::int64_t trial_iterations = 12;

/// The rates that may be tried are the first times a power of `rung`.
constexpr double first_rate = 0.003;
constexpr double rung = 3;
constexpr int most_rungs = 8;

/// Near its best, a model is shaken by any rate, and settles as that falls. A rate is safe if it
/// leaves the loss at most this many times the least that any does.
constexpr double tolerated = 1.1;

/// Adam moves every value by about the rate, however small the values are, and a folded batch norm
/// can make one layer's a hundredth of another's. A filter's moves also add up. With these factors,
/// a step changes each layer's sums by about the same share.
std::map<std::string, double> scales_for_adam(const Graph& graph) {
    constexpr double size_of_zeros = 0.1;
    constexpr double share_for_others = 0.1;
    std::map<std::string, double> scales;
    for (const Node& node : graph.nodes) {
        for (const std::string& name : inputs_with(graph, node, Role::parameter)) {
            const Tensor& tensor = graph.constants.at(name);
            const auto count = static_cast<double>(tensor.values.size());
            const double size =
                std::sqrt(std::inner_product(tensor.values.begin(), tensor.values.end(),
                                             tensor.values.begin(), 0.0) /
                          count);
            const bool is_filter = has_weights(node) && name == weight_name(node) && size > 0;
            scales[name] = is_filter
                               ? size / std::sqrt(count / static_cast<double>(tensor.shape[0]))
                               : (size > 0 ? size : size_of_zeros) * share_for_others;
        }
    }
    return scales;
}

class RateTrial {
public:
    /// A stage that prunes is tried at its target, where it has the most to mend.
    RateTrial(const TrainingJob& job, const Stage& stage, const StageSettings& settings,
              const TrainingState& state, Random random)
        : graph_(state.graph),
          masks_(state.masks),
          make_(job.train, stage, random, job.ranks),
          accumulate_(settings.accumulate),
          learner_(job.device, graph_, job.own_shapes(settings), settings, state.tuning,
                   job.ranks) {
        if (stage.pruning) prune_to(*stage.pruning, stage.pruning->settings.target, graph_, masks_);
        if (settings.has_teacher())
            teacher_.emplace(job.device, *state.unpruned, job.train, settings, job.ranks);
    }

    /// Infinite if training diverges.
    double loss_at(double rate, Observer& observer) {
        learner_.set_rate(rate);
        learner_.start(graph_, masks_);
        double sum = 0;
        for (std::int64_t i = rate > 0 ? 0 : trial_iterations / 2; i < trial_iterations; ++i) {
            observer.throw_if_stopped();
            for (std::int64_t number = i * accumulate_; number < (i + 1) * accumulate_; ++number) {
                make_(number, batch_);
                learner_.present(batch_, number, teacher_ ? teacher_->goals() : nullptr);
            }
            const double loss = learner_.update(i, trial_iterations);
            if (!std::isfinite(loss)) return INFINITY;
            if (i >= trial_iterations / 2) sum += loss;
        }
        return sum;
    }

private:
    Graph graph_;
    Masks masks_;
    BatchMaker make_;
    std::int64_t accumulate_;
    Learner learner_;
    std::optional<Teacher> teacher_;
    Batch batch_;
};

}  // namespace

FoundRate find_rate(const TrainingJob& job, const Stage& stage, const TrainingState& state,
                    Random random, Observer& observer) {
    StageSettings settings = stage.settings;
    settings.optimizer.lr_schedule = RateSchedule::constant;
    settings.optimizer.warmup_iter = 0;
    if (settings.optimizer.type != OptimizerType::sgd)
        settings.rate_scales = scales_for_adam(state.graph);
    RateTrial trial(job, stage, settings, state, random);
    double least = trial.loss_at(0, observer);
    if (!std::isfinite(least)) {
        throw CheckFailure(
            "stage '{}': the loss is not finite before any update\n"
            "  check data.scale, data.mean and data.std against what the model was trained with",
            settings.name);
    }
    const auto is_safe = [&](double rate) {
        const double loss = trial.loss_at(rate, observer);
        least = std::min(least, loss);
        return loss <= tolerated * least;
    };
    double rate = first_rate;
    if (is_safe(rate)) {
        for (int i = 0; i < most_rungs / 2 && least > 0 && is_safe(rate * rung); ++i) rate *= rung;
    } else {
        int rungs = 0;
        do {
            rate /= rung;
        } while (++rungs < most_rungs && !is_safe(rate));
    }
    return {rate, std::move(settings.rate_scales)};
}

}  // namespace espalier
