// A run's boards: what is checked before training, and what is measured after it.
#pragma once

#include "pipeline/report/run_report.h"
#include "pipeline/run/plan.h"

namespace espalier {

/// The config's boards, and then the one that its budget names if that is not among them.
std::vector<BoardChoice> boards_of(const Config& config);

/// The index there of the board that the budget is for; 0 if there is no budget.
std::size_t budget_board(const Config& config);

/// With the limits and the command of the config in its profile. `host` serves if it needs one and
/// names none. Throws InputError.
Target target_for(const BoardChoice& choice, const Config& config, const std::string& host);

/// Fills `plan.boards`, and begins `plan.budget`. Throws InputError.
void plan_boards(RunPlan& plan, const std::string& host, Purpose purpose);

std::int64_t widest_vectors(const std::vector<Target>& boards);

/// Warns of each pattern that will not pay on one of the boards.
void weigh_patterns(RunPlan& plan);

/// Throws InputError if a board cannot take the model or its limits or, for a run, has no host.
void check_boards(const RunPlan& plan, Purpose purpose);

/// Finds now what a board would otherwise refuse hours into the run.
void try_boards(const RunPlan& plan, Engine* engine, Observer& observer);

/// Times `report.model`, which holds `exported`, and writes the files of the vendors' boards beside
/// it. If the report has a dense baseline, that is `dense`.
void time_boards(const RunPlan& plan, Engine* engine, const Graph& exported, const Graph& dense,
                 RunReport& report, Observer& observer);

}  // namespace espalier
