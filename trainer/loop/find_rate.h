// `lr: auto`: a safe learning rate for a model that the user did not train, by a short trial.
#pragma once

#include "trainer/loop/stages.h"

namespace espalier {

/// For the stage that `state` is about to begin. Throws CheckFailure if the loss is not finite even
/// with no updates.
FoundRate find_rate(const TrainingJob& job, const Stage& stage, const TrainingState& state,
                    Random random, Observer& observer);

}  // namespace espalier
