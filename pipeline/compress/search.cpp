#include "pipeline/compress/search.h"

#include "pipeline/compress/pruning_trials.h"
#include "pipeline/compress/recipes.h"
#include "pipeline/compress/result.h"
#include "pipeline/compress/rounding_trials.h"
#include "pipeline/compress/standings.h"
#include "pipeline/compress/timetable.h"
#include "pipeline/deploy/open_device.h"
#include "pipeline/model/model_detector.h"
#include "pipeline/report/score_text.h"
#include "pipeline/run/boards.h"
#include "pipeline/run/other_ranks.h"
#include "pipeline/search/trials.h"
#include "runtime/open_engine.h"

namespace espalier {
namespace {

Proposal next_attempt(Workshop& workshop) {
    const std::vector<Attempt>& attempts = workshop.journal.attempts;
    const SearchGoal& goal = workshop.goal;
    if (attempts.empty()) return {Attempt{Attempt::source, plain_recipe(workshop.setting, false)}};
    const Standings standings{attempts, goal};
    const Attempt& nearest = attempts[standings.nearest_for_speed()];
    if (!goal.max_drop && standings.is_fast(nearest) && nearest.loss == 0 &&
        standings.is_accurate(nearest))
        return {{}, "it is fast enough with no pruning"};
    do {
        if (std::optional<Attempt> rounding = next_rounding(workshop)) return {std::move(rounding)};
    } while (!confirm_form(workshop));
    Proposal proposal = next_pruning(workshop);
    if (!proposal.attempt) proposal.attempt = next_extension(workshop);
    return proposal;
}

void make_attempt(Workshop& workshop) {
    const Journal& journal = workshop.journal;
    const std::size_t number = journal.attempts.size() - 1;
    const Trial& trial = journal.attempts[number].trial;
    CommandObserver& user = workshop.observer.user();
    user.note(fmt::format("trial {}, at minute {:.1f}: {}", number, journal.seconds() / 60,
                          trial.description));
    workshop.finish_attempt();
    const std::size_t best = Standings{journal.attempts, workshop.goal}.ranking()[0];
    user.note(fmt::format("  {}; the best so far is trial {}", describe_result(trial), best));
    // A result that has had its verdict stays until another has.
    if (!std::filesystem::exists(journal.run().report())) publish(workshop, best);
}

/// Returns why it ended, if that is worth saying.
std::string try_all(Workshop& workshop) {
    Journal& journal = workshop.journal;
    const auto is_busy = [&] { return !journal.attempts.empty() && !journal.attempts.back().done; };
    // The source and plain int8 are made however long they take.
    const auto is_optional = [&] {
        return std::ssize(journal.attempts) - (is_busy() ? 1 : 0) >=
               (workshop.setting.may_round() ? 2 : 1);
    };
    try {
        for (;; make_attempt(workshop)) {
            if (is_optional()) workshop.observer.deadline = Timetable{workshop}.deadline();
            if (is_busy()) continue;
            Proposal next = next_attempt(workshop);
            if (!next.attempt) return next.remark;
            next.attempt->trial.description = describe_recipe(next.attempt->config);
            journal.add(std::move(*next.attempt));
        }
    } catch (const Interrupted&) {
        if (workshop.observer.user().stop_requested()) throw;
        return "the time ran out; --resume with more --minutes may find a faster model";
    } catch (const Error& error) {
        if (!is_optional()) throw;
        return fmt::format("the search ended early: {}", error.what());
    }
}

void check_board(const SearchSetting& setting, const SearchGoal& goal, Engine& engine,
                 Observer& observer) {
    const Profile& profile = setting.board().profile;
    if (goal.has_speed()) check_can_time_trials(profile);
    RunPlan plan = setting.plan;
    plan.config = plain_recipe(setting, setting.may_round());
    check_boards(plan, Purpose::run);
    try_boards(plan, &engine, observer);
    if (!can_time_trials(profile))
        observer.note(
            fmt::format("board '{}' cannot be timed from here, so the search goes by multiply-adds",
                        profile.name));
}

bool may_use_halves(const SearchSetting& setting, Engine& engine, Observer& observer) try {
    const Profile& profile = setting.board().profile;
    if (setting.config.exported.half == false || setting.config.score || !profile.vendor.empty() ||
        !can_time_trials(profile) || profile.engine == EngineKind::reference)
        return false;
    if (runs_in_process(profile))
        return engine_to_time(profile.engine_choice(), &engine)->info().wide();
    return chosen_device(Board(setting.board(), observer).devices(), profile.engine_choice())
        .wide();
} catch (const NoOpenCl&) {
    return false;  // `check_board` has warned of that.
}

}  // namespace

RunReport compress(Config config, const SearchJob& job, CommandObserver& observer) {
    const SearchSetting setting(with_three_splits(std::move(config)), job.may_mirror);
    const RunPlan& plan = setting.plan;
    const std::filesystem::path folder = choose_search_folder(job.out, setting.config, job.resume);
    for (const std::string& note : plan.notes) observer.note("note: " + note);
    for (const std::string& warning : plan.warnings) observer.warn(warning);
    observer.note(
        fmt::format("samples: {} to fit on, {} to search on, and {} for the verdict, with {}labels",
                    format_count(plan.train->size()), format_count(plan.test->size()),
                    format_count(setting.test.size()), setting.has_labels() ? "" : "no "));
    share_plan(plan);
    const std::unique_ptr<Device> device = open_for_training(job.device, observer);
    const std::unique_ptr<Engine> engine = open_engine({.device = job.device});
    check_board(setting, job.goal, *engine, observer);
    if (plan.detector)
        try_detector(*engine, plan.source(), *plan.detector, plan.config, *plan.test, observer);
    const Judge verdict(setting, setting.test, *engine, observer);
    const Judge judge(setting, *plan.test, *engine, observer);
    observer.note(
        fmt::format("measure: points of {}{}", judge.measure(),
                    judge.is_estimate() ? "" : "; your model scores " + judge.source_text()));

    Journal journal(folder, setting, job.clock);
    observer.note(fmt::format("{} {}", journal.attempts.empty() ? "writing to" : "resuming in",
                              folder.string()));
    refuse_edited_config(journal.run());
    SearchObserver watcher(observer, journal);
    Workshop workshop{setting, job.goal, journal, *device, *engine, judge, verdict, watcher};
    workshop.tries_halves = may_use_halves(setting, *engine, observer);
    try {
        std::string remark;
        do {
            remark = try_all(workshop);
            watcher.deadline = INFINITY;
        } while (!confirm_best(workshop));
        observer.note("checking, timing and packing the result");
        RunReport report = conclude(workshop, remark);
        journal.save();
        return report;
    } catch (const Interrupted&) {
        journal.save();
        const RunFiles& run = journal.run();
        throw Interrupted(
            "interrupted{}\n  run the same command with --resume to continue",
            !std::filesystem::exists(run.model()) ? ""
            : std::filesystem::exists(run.report())
                ? fmt::format("; {} is still the earlier result", run.model().string())
                : fmt::format("; the best so far is {}, which has had no verdict",
                              run.model().string()));
    }
}

}  // namespace espalier
