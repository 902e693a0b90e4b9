// What is settled about a stage only as it begins, since it depends on the weights, or on the
// filters that earlier stages removed.
#pragma once

#include "trainer/loop/stages.h"

namespace espalier {

/// The part that the first rank does alone: it keeps the unpruned model, rounds to int8, and
/// chooses a budget's targets.
void prepare_state(const TrainingJob& job, TrainingState& state);

/// The stage that a prepared `state` is in. Every rank calls this.
Stage current_stage(const TrainingJob& job, TrainingState& state, Random random,
                    Observer& observer);

}  // namespace espalier
