// The unpruned model, whose outputs `match` trains towards.
#pragma once

#include "runtime/session.h"
#include "trainer/learner.h"

namespace espalier {

class Teacher {
public:
    /// Measures each matched part's standard deviation on some of `data`, in batches of `batch`.
    /// Throws InputError if an output is not finite there.
    Teacher(Device& device, const Graph& unpruned, const Dataset& data, std::int64_t batch);

    std::vector<Goal> goals(const Batch& batch);

private:
    Session session_;
    std::vector<double> weights_;
};

}  // namespace espalier
