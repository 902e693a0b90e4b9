#include "trainer/stages.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/stopwatch.h"
#include "graph/shapes.h"
#include "graph/summary.h"
#include "sparsity/outcome.h"
#include "trainer/checkpoint_folder.h"
#include "trainer/evaluate.h"
#include "trainer/learner.h"
#include "trainer/optimizer.h"

namespace espalier {
namespace {

bool all_finite(const Graph& graph) {
    return std::ranges::all_of(graph.constants, [](const auto& constant) {
        return std::ranges::all_of(constant.second.values,
                                   [](float value) { return std::isfinite(value); });
    });
}

void check_batch_of_one(const Graph& graph) {
    const Shapes shapes = infer_shapes(graph, native_input_shapes(graph));
    for (const Node& node : graph.nodes) {
        if (node.is<BatchNorm>() && plane_size(shapes.at(node.inputs[0])) == 1) {
            throw InputError(
                "layer '{}': batch norm needs more than one value a channel\n  use a batch of 2 or "
                "more",
                node.name);
        }
    }
}

/// Runs the current stage of `state` to its end. While it trains, the weights in `state.graph` are
/// stale until `fetch_weights`.
class StageRun {
public:
    StageRun(const TrainingJob& job, TrainingState& state, TrainingObserver& observer)
        : job_(job),
          state_(state),
          progress_(state.progress),
          observer_(observer),
          index_(std::ssize(state.results)),
          stage_(job.stages[index_]) {
        const StageSettings& settings = stage_.settings;
        if (settings.optimizer.lr > 0) {
            learner_.emplace(job.device, state.graph, state.masks,
                             batch_shape(job.train, settings.batch), settings.optimizer);
            learner_->parameters().write_moments(progress_.moments);
        }
        sparsity_ = measure_sparsity();
    }

    void run() {
        if (stage_.pruning && state_.history.empty()) test(NAN);
        prune_if_due();
        while (progress_.iteration < stage_.iterations) {
            const double loss = learner_ ? update() : NAN;
            if (++progress_.iteration == 1) {
                fetch_weights();  // Zeros that no mask keeps have now filled in.
                sparsity_ = measure_sparsity();
            }
            prune_if_due();
            observer_.iteration_done(
                {stage_, progress_.iteration, loss, last_rate(), sparsity_, images_per_second()});

            const bool last = progress_.iteration == stage_.iterations;
            const bool epoch_over = last || progress_.iteration % stage_.iterations_per_epoch == 0;
            if (epoch_over) finish_epoch();
            if (last) break;
            const bool stop = observer_.stop_requested();
            if (stop || epoch_over ||
                since_checkpoint_.seconds() >= job_.seconds_between_checkpoints)
                save_midway();
            if (stop) {
                throw Interrupted("interrupted at iteration {} of stage '{}', and saved",
                                  progress_.iteration, stage_.settings.name);
            }
        }
        finish_stage();
    }

private:
    double last_rate() const {
        return rate_at(stage_.settings.optimizer,
                       std::max<std::int64_t>(progress_.iteration - 1, 0), stage_.iterations);
    }

    double images_per_second() const {
        return progress_.seconds > 0
                   ? static_cast<double>(progress_.iteration * stage_.settings.batch) /
                         progress_.seconds
                   : 0;
    }

    double measure_sparsity() const {
        for (std::int64_t i = index_; i >= 0; --i) {
            if (const auto& plan = job_.stages[i].pruning)
                return tally(*plan, state_.masks).sparsity();
        }
        return weight_sparsity(state_.graph);
    }

    double update() {
        const Stopwatch watch;
        const std::int64_t position = progress_.iteration % stage_.iterations_per_epoch;
        if (order_.empty() || position == 0) {
            const std::int64_t epoch = progress_.iteration / stage_.iterations_per_epoch;
            order_ = epoch_order(job_.train.size(), Random(job_.seed).branch(index_).branch(epoch));
        }
        const std::int64_t size = stage_.settings.batch;
        job_.train.fill(std::span(order_).subspan(position * size, size), batch_);
        const float loss = learner_->step(batch_, progress_.iteration, stage_.iterations);
        if (!std::isfinite(loss)) diverged("the loss is");
        progress_.loss_sum += loss;
        progress_.seconds += watch.seconds();
        return loss;
    }

    [[noreturn]] void diverged(std::string_view subject) const {
        const auto checkpoints = list_checkpoints(job_.checkpoints);
        throw CheckFailure(
            "stage '{}' diverged at iteration {}: {} not finite\n  {}\n  start a new run with a "
            "lower lr than {:g}",
            stage_.settings.name, progress_.iteration, subject,
            checkpoints.empty() ? "no checkpoint had been written yet"
                                : "the last good checkpoint is " + checkpoints[0].string(),
            stage_.settings.optimizer.lr);
    }

    void fetch_weights() {
        if (!learner_) return;
        learner_->parameters().read(state_.graph);
        if (!all_finite(state_.graph)) diverged("the weights are");
    }

    void prune_if_due() {
        if (!stage_.pruning || !step_due(*stage_.pruning, progress_.pruning, progress_.iteration))
            return;
        fetch_weights();
        take_step(*stage_.pruning, progress_.pruning, progress_.iteration, state_.graph,
                  state_.masks);
        if (learner_) learner_->parameters().write(state_.graph, state_.masks);
        sparsity_ = measure_sparsity();
    }

    void test(double loss) {
        sparsity_ = measure_sparsity();
        state_.history.push_back({index_,
                                  divide_up(progress_.iteration, stage_.iterations_per_epoch),
                                  progress_.iteration, loss, last_rate(),
                                  accuracy(job_.device, state_.graph, job_.test), sparsity_});
        observer_.epoch_done(stage_, state_);
    }

    void finish_epoch() {
        fetch_weights();
        const std::int64_t updates = (progress_.iteration - 1) % stage_.iterations_per_epoch + 1;
        test(learner_ ? std::exchange(progress_.loss_sum, 0) / static_cast<double>(updates) : NAN);
    }

    std::int64_t iterations_before() const {
        std::int64_t iterations = 0;
        for (std::int64_t i = 0; i < index_; ++i) iterations += job_.stages[i].iterations;
        return iterations;
    }

    void save_midway() {
        fetch_weights();
        if (learner_) progress_.moments = learner_->parameters().read_moments();
        save_checkpoint(job_.checkpoints, state_, iterations_before() + progress_.iteration,
                        std::nullopt);
        since_checkpoint_ = {};
    }

    void finish_stage() {
        StageResult result{state_.history.back().accuracy, sparsity_, images_per_second()};
        if (stage_.pruning) {
            PruningOutcome outcome =
                assess_pruning(*stage_.pruning, progress_.pruning, state_.graph, state_.masks,
                               stage_.epoch_length_if_used());
            result.shortfall = std::move(outcome.explanation);
            result.nearly_empty_layers = std::move(outcome.nearly_empty);
        }
        state_.results.push_back(std::move(result));
        progress_ = {};
        save_checkpoint(job_.checkpoints, state_, iterations_before() + stage_.iterations,
                        stage_.settings.name);
    }

    const TrainingJob& job_;
    TrainingState& state_;
    StageProgress& progress_;
    TrainingObserver& observer_;
    std::int64_t index_;
    const Stage& stage_;
    /// Absent at `lr: 0`, which prunes and changes nothing else, not even batch norm's statistics.
    std::optional<Learner> learner_;
    std::vector<std::int64_t> order_;
    Batch batch_;
    double sparsity_ = 0;
    Stopwatch since_checkpoint_;
};

}  // namespace

Stage plan_stage(const StageSettings& settings, const Graph& graph, std::int64_t samples) {
    if (settings.batch > samples) {
        throw InputError(
            "batch is {}, and the data has only {} training samples\n  set batch to {} or less",
            settings.batch, samples, samples);
    }
    if (settings.batch == 1 && settings.optimizer.lr > 0) check_batch_of_one(graph);
    Stage stage{settings, samples / settings.batch};
    stage.iterations =
        settings.epochs > 0 ? settings.epochs * stage.iterations_per_epoch : settings.iterations;
    if (settings.sparsity)
        stage.pruning = plan_pruning(graph, *settings.sparsity, stage.iterations);
    return stage;
}

void train(const TrainingJob& job, TrainingState& state, TrainingObserver& observer) {
    while (state.results.size() < job.stages.size()) StageRun(job, state, observer).run();
}

}  // namespace espalier
