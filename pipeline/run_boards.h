// A run's boards: what is checked before training, and what is measured after it.
#pragma once

#include "pipeline/run.h"

namespace espalier {

/// Fills `plan.boards`, and warns of a pattern that will not pay on one. `host` serves those that
/// need one and name none. Throws InputError.
void plan_boards(RunPlan& plan, const std::string& host, Purpose purpose);

/// Throws InputError if a board cannot take the model or its limits or, for a run, has no host.
void check_boards(const RunPlan& plan, Purpose purpose);

/// Finds now what a board would otherwise refuse hours into the run.
void try_boards(const RunPlan& plan, Device* device, RunObserver& observer);

/// Times `report.model`, which holds `exported`, and writes the files of the vendors' boards beside
/// it.
void time_boards(const RunPlan& plan, Device* device, const Graph& exported, RunReport& report,
                 RunObserver& observer);

}  // namespace espalier
