// A stage that prunes by refitting: each layer in turn gets its zeros, and the weights that best
// give the source's sums from what the layers before it now make.
#pragma once

#include "trainer/loop/state.h"
#include "trainer/refit/fitter.h"

namespace espalier {

class Refitter {
public:
    /// Begins the stage, or takes it up where `state` left it. The references must outlive it.
    Refitter(const RefitJob& job, const PruningPlan& plan, TrainingState& state);

    /// Takes the turn of the state's iteration, of `refit_iterations`. Returns the error that the
    /// layer's zeros add, over the variance of its sums. If it throws, the state is unchanged.
    double refit_next();

private:
    const RefitSettings& settings_;
    Ranks& ranks_;
    const PruningPlan& plan_;
    TrainingState& state_;
    Fitter fitter_;
    /// The turns that this process has passed.
    std::size_t passed_ = 0;
};

}  // namespace espalier
