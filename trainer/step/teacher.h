// The unpruned model, whose outputs `match` and `distill` train towards.
#pragma once

#include "runtime/session.h"
#include "trainer/step/learner.h"

namespace espalier {

class Teacher {
public:
    /// Under `match` it measures each part's standard deviation on some of `data`.
    /// Throws InputError if an output is not finite there.
    Teacher(Device& device, const Graph& unpruned, const Dataset& data,
            const StageSettings& settings, const Ranks& ranks);

    /// For `Learner::present`. It must not outlive the teacher.
    GoalMaker goals();

private:
    Session session_;
    std::vector<double> weights_;
};

}  // namespace espalier
