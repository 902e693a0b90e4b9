#include "trainer/loop/stages.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/files.h"
#include "base/stopwatch.h"
#include "data/batches/batch_queue.h"
#include "graph/summary.h"
#include "kernels_cl/train/conv/gemm.h"
#include "sparsity/forecast/outcome.h"
#include "sparsity/pruning/filters.h"
#include "trainer/loop/batch_maker.h"
#include "trainer/loop/checkpoint_folder.h"
#include "trainer/loop/refitter.h"
#include "trainer/loop/stage_start.h"
#include "trainer/ranks/calls.h"
#include "trainer/score/evaluate.h"
#include "trainer/score/shared_runs.h"
#include "trainer/step/learner.h"
#include "trainer/step/optimizer.h"
#include "trainer/step/teacher.h"

namespace espalier {
namespace {

bool all_finite(const Graph& graph) {
    return std::ranges::all_of(graph.constants, [](const auto& constant) {
        return std::ranges::all_of(constant.second.values,
                                   [](float value) { return std::isfinite(value); });
    });
}

bool due(std::int64_t iteration, std::int64_t every) {
    return every > 0 && iteration % every == 0;
}

/// Runs the current stage of `state` to its end. While it trains, the weights in `state.graph` are
/// stale until `fetch_weights`. Tests and checkpoints, which copy the weights several times, take
/// the memory of the resting learner's activations.
class StageRun {
public:
    StageRun(const TrainingJob& job, TrainingState& state, TrainingObserver& observer)
        : job_(job),
          state_(state),
          progress_(state.progress),
          observer_(observer),
          ranks_(job.ranks),
          joint_(ranks_, observer),
          index_(std::ssize(state.results)),
          random_(Random(job.seed).branch(index_)),
          stage_(current_stage(job, state, random_, joint_)) {
        const StageSettings& settings = stage_.settings;
        if (settings.trains()) {
            learner_.emplace(job.device, state.graph, job.own_shapes(settings), settings,
                             state.tuning, ranks_);
            learner_->start(state.graph, state.masks, std::exchange(progress_.moments, {}));
            if (settings.has_teacher())
                teacher_.emplace(job.device, *state.unpruned, job.train, settings, ranks_);
            batches_.emplace(progress_.iteration * settings.accumulate,
                             stage_.iterations * settings.accumulate,
                             BatchMaker(job.train, stage_, random_, ranks_));
        }
        sparsity_ = measure_sparsity();
    }

    void run() {
        if (stage_.pruning && state_.history.empty()) test(NAN);
        prune_if_due();
        while (progress_.iteration < stage_.iterations) {
            const double loss = learner_ ? update() : stage_.settings.refit ? refit() : NAN;
            if (++progress_.iteration == 1) {
                fetch_weights();  // Zeros that no mask keeps have now filled in.
                sparsity_ = measure_sparsity();
            }
            prune_if_due();
            observer_.iteration_done(
                {stage_, progress_.iteration, loss, last_rate(), sparsity_, images_per_second()});

            const StageSettings& settings = stage_.settings;
            if (due(progress_.iteration, settings.display_sparsity)) {
                fetch_weights();
                observer_.sparsity_due(stage_, state_);
            }

            const bool last = progress_.iteration == stage_.iterations;
            const bool tested = last || test_due();
            if (tested) test_latest();
            if (last) break;
            const bool stop = joint_.stop_requested();
            const bool scheduled = settings.checkpoint_every > 0
                                       ? due(progress_.iteration, settings.checkpoint_every)
                                       : tested;
            if (stop || scheduled ||
                ranks_.any(since_checkpoint_.seconds() >= job_.seconds_between_checkpoints))
                save_midway();
            if (stop) interrupt();
        }
        const bool profiles = job_.take_profile && learner_;
        if (profiles && ranks_.several()) {  // The others now leave the stage.
            learner_.emplace(job_.device, state_.graph, job_.own_shapes(stage_.settings),
                             stage_.settings, state_.tuning);
            learner_->start(state_.graph, state_.masks);
        }
        finish_stage();
        if (profiles) job_.take_profile(index_, profile());
    }

private:
    [[noreturn]] void interrupt() const {
        throw Interrupted("interrupted at iteration {} of stage '{}', and saved",
                          progress_.iteration, stage_.settings.name);
    }

    bool test_due() const { return due(progress_.iteration, stage_.test_interval()); }

    double last_rate() const {
        return rate_at(stage_.settings.optimizer,
                       std::max<std::int64_t>(progress_.iteration - 1, 0), stage_.iterations);
    }

    double images_per_second() const {
        return progress_.seconds > 0
                   ? static_cast<double>(progress_.iteration * stage_.settings.batch *
                                         stage_.settings.accumulate) /
                         progress_.seconds
                   : 0;
    }

    double measure_sparsity() const {
        if (stage_.pruning) return tally(*stage_.pruning, state_.masks).sparsity();
        const auto prunes = [](const Stage& stage) { return stage.pruning.has_value(); };
        return std::any_of(job_.stages.begin(), job_.stages.begin() + index_, prunes)
                   ? state_.results.back().sparsity
                   : weight_sparsity(state_.graph);
    }

    void record_loss(double loss) {
        constexpr std::int64_t most_points = 200;
        std::vector<LossPoint>& losses = state_.losses;
        if (progress_.iteration % divide_up(stage_.iterations, most_points) == 0 || losses.empty())
            losses.push_back({index_});
        LossPoint& point = losses.back();
        point.iteration = progress_.iteration + 1;
        point.loss += (loss - point.loss) / static_cast<double>(++point.updates);
        progress_.loss_sum += loss;
    }

    void present(const Batch& batch, std::uint64_t seed) {
        learner_->present(batch, seed, teacher_ ? teacher_->goals() : nullptr);
    }

    double update() {
        const Stopwatch watch;
        // No epoch has the largest number, so dropout's branch is its own.
        Random seeds =
            random_.branch(std::numeric_limits<std::uint64_t>::max()).branch(progress_.iteration);
        learner_->anneal(progress_.iteration, stage_.iterations);
        for (std::int64_t part = 0; part < stage_.settings.accumulate; ++part)
            present(batches_->next(), seeds.next());
        const double loss = learner_->update(progress_.iteration, stage_.iterations);
        if (!std::isfinite(loss)) diverged("the loss is");
        record_loss(loss);
        progress_.seconds += watch.seconds();
        return loss;
    }

    /// A layer's turn can take a minute, so it may be stopped on the way, and is then lost.
    double refit() {
        double error = 0;
        try {
            if (!refitter_) {
                if (ranks_.leads()) make_folder(job_.checkpoints);
                samples_.emplace(job_.train, stage_.sampling, random_);
                refitter_.emplace(RefitJob{job_.device, *stage_.settings.refit, *samples_,
                                           job_.checkpoints, joint_, ranks_},
                                  *stage_.pruning, state_);
            }
            error = refitter_->refit_next();
        } catch (const Interrupted&) {
            if (progress_.iteration == 0) {
                throw Interrupted(
                    "interrupted before stage '{}' had refitted a layer, so it will begin again",
                    stage_.settings.name);
            }
            save_midway();
            interrupt();
        }
        record_loss(error);
        sparsity_ = measure_sparsity();
        if (progress_.iteration + 1 < stage_.iterations) return error;
        refitter_.reset();
        progress_.pruning = {1, true};
        state_.steps.push_back(
            {index_, {stage_.iterations, stage_.pruning->settings.target, sparsity_}});
        return error;
    }

    /// Of the last step's kernels. A real batch goes first: what is left in fresh buffers may be
    /// denormal, and slow.
    StepProfile profile() {
        Batch batch;
        BatchMaker(job_.train, stage_, random_, ranks_)(0, batch);
        learner_->anneal(stage_.iterations - 1, stage_.iterations);
        present(batch, 0);
        job_.device.wait();
        return profile_step(job_.device, learner_->step_launches());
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
        const Stopwatch last_update;
        job_.device.wait();
        progress_.seconds += last_update.seconds();
        learner_->parameters().read(state_.graph);
        // Unlike devices round differently, and every rank must prune the same weights.
        for (auto& [name, constant] : state_.graph.constants) ranks_.follow(constant.values);
        if (!all_finite(state_.graph)) diverged("the weights are");
    }

    void prune_if_due() {
        if (!stage_.pruning || stage_.settings.refit ||
            !step_due(*stage_.pruning, progress_.pruning, progress_.iteration))
            return;
        fetch_weights();
        if (const auto step = take_step(*stage_.pruning, progress_.pruning, progress_.iteration,
                                        state_.graph, state_.masks))
            state_.steps.push_back({index_, *step});
        if (learner_) learner_->load(state_.graph, state_.masks);
        sparsity_ = measure_sparsity();
    }

    void test(double loss) {
        if (learner_) learner_->rest();
        sparsity_ = measure_sparsity();
        const bool follows = state_.unpruned && scores_agreement(job_.stages, job_.test);
        // A test is never stopped, since the checkpoint that a stop leaves must hold its record.
        Scores scores;
        lead_or_serve_runs(ranks_, job_.device, [&] {
            scores = assess(job_.device, state_.graph, job_.test,
                            {follows ? &*state_.unpruned : nullptr, job_.task, true, job_.detector})
                         .scores;
        });
        state_.history.push_back({index_,
                                  divide_up(progress_.iteration, stage_.iterations_per_epoch),
                                  progress_.iteration, loss, last_rate(), scores, sparsity_});
        observer_.epoch_done(stage_, state_);
    }

    void test_latest() {
        fetch_weights();
        const std::int64_t updates = (progress_.iteration - 1) % stage_.test_interval() + 1;
        test(learner_ ? std::exchange(progress_.loss_sum, 0) / static_cast<double>(updates) : NAN);
    }

    std::int64_t iterations_before() const {
        std::int64_t iterations = 0;
        for (std::int64_t i = 0; i < index_; ++i) iterations += job_.stages[i].iterations;
        return iterations;
    }

    void save_midway() {
        fetch_weights();
        since_checkpoint_ = {};
        if (!ranks_.leads()) return;
        if (learner_) {
            learner_->rest();
            progress_.moments = learner_->parameters().read_moments();
        }
        save_checkpoint(job_.checkpoints, state_, iterations_before() + progress_.iteration,
                        std::nullopt);
        progress_.moments = {};
        since_checkpoint_ = {};
    }

    void finish_stage() {
        if (!ranks_.leads()) return;
        StageResult result{state_.history.back().scores, sparsity_, images_per_second()};
        if (stage_.pruning) {
            PruningOutcome outcome =
                assess_pruning(*stage_.pruning, progress_.pruning, state_.graph, state_.masks,
                               stage_.epoch_length_if_used());
            result.shortfall = std::move(outcome.explanation);
            result.nearly_empty_layers = std::move(outcome.nearly_empty);
            if (stage_.pruning->removes_filters())
                remove_masked_filters(*stage_.pruning, state_.graph, state_.masks);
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
    Ranks& ranks_;
    JointObserver joint_;
    std::int64_t index_;
    Random random_;
    const Stage stage_;
    /// Absent at `lr: 0`, which prunes and changes nothing else, not even batch norm's statistics.
    std::optional<Learner> learner_;
    std::optional<Teacher> teacher_;
    std::optional<BatchQueue> batches_;
    std::optional<RefitSamples> samples_;
    std::optional<Refitter> refitter_;
    double sparsity_ = 0;
    Stopwatch since_checkpoint_;
};

}  // namespace

bool scores_agreement(const std::vector<Stage>& stages, const Dataset& test) {
    const auto matches = [](const Stage& stage) { return stage.settings.loss == Loss::match; };
    return test.target_kind() == TargetKind::none || std::ranges::any_of(stages, matches);
}

void take_part(const TrainingJob& job, TrainingState& state, TrainingObserver& observer) {
    if (state.tuning.is_for(job.device.info())) set_gemm_parameters(job.device, state.tuning.gemm);
    StageRun(job, state, observer).run();
}

void train(const TrainingJob& job, TrainingState& state, TrainingObserver& observer) {
    while (state.results.size() < job.stages.size()) {
        prepare_state(job, state);
        if (job.ranks.several()) job.call_others(state);
        work_together(job.ranks, [&] { take_part(job, state, observer); });
    }
}

}  // namespace espalier
