// What `compress` tried and chose, beside the report of the run that made its result.
#pragma once

#include "boards/runner/check.h"
#include "pipeline/report/figures.h"
#include "trainer/score/scores.h"

namespace espalier {

/// At least one of the first three is set.
struct SearchGoal {
    /// In points.
    std::optional<double> max_drop;
    std::optional<double> speedup;
    std::optional<double> budget_ms;
    double minutes = 0;

    bool has_speed() const { return speedup || budget_ms; }
};

struct TrialSpeed {
    double ms = 0;
    double p95_ms = 0;
    /// Over the source's.
    double speedup = 1;
};

/// One model that was made.
struct Trial {
    std::string description;
    /// In points, on the search's own samples. Unset if its training diverged.
    std::optional<Score> drop;
    /// Unset if the board cannot be timed.
    std::optional<TrialSpeed> speed;
    /// Its multiply-adds that are not by pruned weights, over the source's.
    double work = 1;
    double seconds = 0;
};

struct SearchReport {
    SearchGoal goal;
    /// What a point is of: "accuracy", or "mean IoU, estimated with no labels".
    std::string measure;
    bool estimated = false;
    /// The first is the source.
    std::vector<Trial> trials;
    std::int64_t search_samples = 0;
    std::size_t chosen = 0;
    /// If a goal for speed is missed: the most accurate trial that meets it, or else the fastest.
    std::optional<std::size_t> nearest;
    /// Of the result, on `samples` that nothing else saw.
    Score drop;
    std::int64_t samples = 0;
    /// Those that failed are among the run's failures too.
    std::vector<Check> checks;
    /// Why the search chose and ended as it did.
    std::vector<std::string> remarks;
    double seconds = 0;
};

/// "0.42 ± 0.30".
std::string format_drop(const Score& drop);

/// "loses 0.42 ± 0.30 points; 3.104 ms, 2.31x the source's speed".
std::string describe_result(const Trial& trial);

/// A heading, and a row for each trial.
std::vector<TableRow> trial_rows(const SearchReport& search);

}  // namespace espalier
