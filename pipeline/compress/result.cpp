#include "pipeline/compress/result.h"

#include <algorithm>
#include <cmath>

#include "base/files.h"
#include "kernels_cl/device/device.h"
#include "pipeline/compress/standings.h"
#include "pipeline/run/execute.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

Config result_config(const Workshop& workshop, std::size_t attempt) {
    Config config = workshop.journal.attempts[attempt].config;
    if (workshop.goal.budget_ms) config.timing.limits.budget_ms = workshop.goal.budget_ms;
    if (attempt > 0) config.accuracy_floor = workshop.judge.floor_for(workshop.goal);
    return config;
}

fs::path published_config(const RunFiles& run) {
    return run.search() / "published.yaml";
}

Check drop_check(const SearchReport& search, bool by_command) {
    const std::optional<double>& most = search.goal.max_drop;
    return {"max_drop", !most || search.drop.value <= *most,
            fmt::format("it loses {} points of {}{}{}", format_drop(search.drop), search.measure,
                        by_command ? ""
                                   : fmt::format(", on {} samples that the search never saw",
                                                 format_count(search.samples)),
                        most ? fmt::format("; {:g} may be lost", *most) : "")};
}

/// By the result's own timing, in turns with the dense model, where there is one.
Check speedup_check(const SearchReport& search, const RunReport& report) {
    const BoardResult& board = report.boards.at(0);
    const auto ms = [](const BoardResult& timed) {
        return timed.measured.shapes.at(0).timing.latency.p50_ms;
    };
    const BoardResult* dense = report.dense_on(board);
    const double speedup =
        dense != nullptr ? ms(*dense) / ms(board) : search.trials[search.chosen].speed->speedup;
    return {"speedup", speedup >= *search.goal.speedup,
            fmt::format("on board '{}' the speedup is {:.2f}, and {:g} is asked for", board.label(),
                        speedup, *search.goal.speedup)};
}

std::string either_side(const SearchReport& search, const Journal& journal) {
    const auto line = [&](std::size_t number) {
        return fmt::format("trial {}, {}: {}", number, journal.files_of(number).model().string(),
                           describe_result(search.trials[number]));
    };
    if (search.nearest == search.chosen)
        return "no trial is fast enough, at any accuracy\n  the nearest is " + line(search.chosen);
    return fmt::format(
        "no trial is both accurate enough and fast enough\n  the nearest in accuracy is {}\n  the "
        "nearest in speed is {}",
        line(search.chosen), line(*search.nearest));
}

void add_verdict(const Workshop& workshop, SearchReport search, RunReport& report) {
    const bool by_command = workshop.setting.config.score.has_value();
    const SearchGoal& goal = search.goal;
    search.checks.push_back(drop_check(search, by_command));
    if (goal.speedup) report.speedup = speedup_check(search, report);
    if (!search.checks[0].passed) report.failures.push_back(search.checks[0].detail);
    if (report.speedup && !report.speedup->passed)
        report.failures.push_back(report.speedup->detail);

    const Standings standings{workshop.journal.attempts, goal};
    if (goal.max_drop && goal.has_speed() &&
        !standings.is_fast(standings.attempts[search.chosen]) && !report.failures.empty()) {
        search.nearest = standings.nearest_for_speed();
        report.failures.push_back(either_side(search, workshop.journal));
    }
    const auto warn = [&](const std::string& text) {
        workshop.observer.warn(report.warnings.emplace_back(text));
    };
    if (search.chosen == 0) {
        search.remarks.emplace_back(
            "the result is your model as it is, since no other trial served the goal better");
    } else if (by_command) {
        warn(
            "your score also steered the search, so its figure is a little hopeful\n"
            "  confirm it on other samples");
    } else if (goal.max_drop && search.drop.margin.value_or(INFINITY) > *goal.max_drop) {
        warn(
            fmt::format("the samples are too few to be sure that it loses at most {:g} points\n"
                        "  more test data narrows the margin",
                        *goal.max_drop));
    }
    search.seconds = workshop.journal.seconds();
    report.search = std::move(search);
}

}  // namespace

void refuse_edited_config(const RunFiles& run) {
    if (!fs::exists(run.config()) || !fs::exists(published_config(run)) ||
        read_file(run.config()) == read_file(published_config(run)))
        return;
    throw InputError(
        "{}: has been edited, and the search would replace it\n  give it another name first",
        run.config().string());
}

void publish(const Workshop& workshop, std::size_t attempt) {
    const RunFiles& run = workshop.journal.run();
    for (const fs::path& stale :
         {run.report(), run.page(), run.pack(), run.metrics(), run.checkpoints(), run.config()})
        fs::remove_all(stale);
    write_file(run.model(), read_file(workshop.journal.files_of(attempt).model()));
    const std::string config = resolved_yaml(result_config(workshop, attempt));
    for (const fs::path& file : {published_config(run), run.config()}) write_file(file, config);
}

bool confirm_best(Workshop& workshop) {
    const Standings standings{workshop.journal.attempts, workshop.goal};
    const std::size_t best = standings.ranking()[0];
    workshop.take_verdict(best);
    return standings.ranking()[0] == best;
}

RunReport conclude(Workshop& workshop, const std::string& remark) {
    const Judge& verdict = workshop.verdict;
    const Journal& journal = workshop.journal;
    const Standings standings{journal.attempts, workshop.goal};
    SearchReport search{.goal = workshop.goal,
                        .measure = verdict.measure(),
                        .estimated = verdict.is_estimate(),
                        .search_samples = workshop.setting.plan.test->size(),
                        .chosen = standings.ranking()[0],
                        .drop = standings.best().verdict.value(),
                        .samples = workshop.setting.test.size()};
    if (!remark.empty()) search.remarks.push_back(remark);
    for (const Attempt& attempt : journal.attempts) {
        if (attempt.verdict && &attempt != &standings.best() && !standings.is_accurate(attempt)) {
            search.remarks.push_back(fmt::format(
                "trial {} was refused on the verdict's samples, where it loses {} points{}; so "
                "they have had a say in the choice",
                search.trials.size(), format_drop(*attempt.verdict),
                attempt.kept < least_kept(workshop.goal) ? " and changes too many decisions" : ""));
        }
        if (attempt.done) search.trials.push_back(attempt.trial);
    }

    // With its last checkpoint, the run has only to export, score and time.
    const std::size_t chosen = search.chosen;
    publish(workshop, chosen);
    const RunFiles& run = journal.run();
    if (const fs::path saved = journal.files_of(chosen).checkpoints(); fs::exists(saved))
        fs::copy(saved, run.checkpoints());
    RunPlan plan = plan_run(load_config(run.config()), "", Purpose::run);
    plan.warnings = workshop.setting.plan.warnings;
    workshop.observer.passes_warnings = true;
    const auto amend = [&](RunReport& report, const Graph& exported) {
        if (exported != read_onnx(journal.files_of(chosen).model()))
            search.drop = verdict.of(exported, workshop.observer).drop;
        add_verdict(workshop, std::move(search), report);
    };
    // A run with no stages would refuse the file if another machine had calibrated it a little
    // otherwise.
    if (plan.stages.empty()) fs::remove(run.model());
    try {
        return execute_run(plan, plan.stages.empty() ? &workshop.engine : &workshop.device,
                           run.path(), {.resume = true, .amend = amend}, workshop.observer);
    } catch (...) {
        if (!fs::exists(run.model())) publish(workshop, chosen);
        throw;
    }
}

}  // namespace espalier
