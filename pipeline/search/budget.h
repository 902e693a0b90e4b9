// `budget_ms` and `speedup`: finds the layers' targets that meet a time on a board, and lose the
// least.
#pragma once

#include "pipeline/search/trials.h"

namespace espalier {

/// Times models in the terms of a budget: as p95 in ms or, for a `speedup`, as a share of the dense
/// model's time.
class Deadline {
public:
    Deadline(TrialTimer timer, const Budget& budget, const Graph& dense);

    const TrialTimer& timer() const { return timer_; }
    bool is_relative() const { return dense_.has_value(); }
    double limit() const { return limit_; }
    double time(Candidate& model);

private:
    TrialTimer timer_;
    double limit_;
    std::optional<Candidate> dense_;
};

/// Times the model pruned as far as a budget may go. If even that is too slow, it says so, in words
/// that follow a stage's name.
std::optional<std::string> why_budget_cannot_be_met(const Trials& trials, Deadline& deadline);

/// What the task loses with one layer at its target, which gives the model `pruned`.
using PruningLoss = std::function<double(const LayerTarget& layer, const Graph& pruned)>;

/// `measure_losses` is called only if pruning is needed. A layer that is best left alone has no
/// entry.
std::vector<LayerTarget> choose_targets(const Trials& trials, Deadline& deadline,
                                        const std::function<PruningLoss()>& measure_losses,
                                        Observer& observer);

}  // namespace espalier
