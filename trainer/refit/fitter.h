// Walks a route, and sets up the least-squares problem of each turn.
#pragma once

#include "trainer/ranks/ranks.h"
#include "trainer/refit/flow.h"
#include "trainer/refit/layer_fit.h"

namespace espalier {

/// What refitting works with. The references must outlive whatever is given it.
struct RefitJob {
    Device& device;
    const RefitSettings& settings;
    const RefitSamples& samples;
    /// For scratch files.
    std::filesystem::path folder;
    /// Every rank asks it equally often.
    Observer& observer;
    Ranks& ranks = alone;
};

class Fitter {
public:
    /// With no `model`, the source's own patches serve.
    Fitter(RefitJob job, const PruningPlan& plan, Route route, const Graph& source,
           const Graph* model);
    Fitter(const Fitter&) = delete;
    Fitter& operator=(const Fitter&) = delete;

    const std::vector<Turn>& turns() const { return route_.turns; }

    /// The turns are taken in order, each by one of these. `pass_over` leaves on disk just what
    /// `fit` would, for a turn that an earlier process has taken.
    LayerFit fit(const Turn& turn, const Masks& masks);
    void pass_over(const Turn& turn);

private:
    class Spreads;

    /// The ranks take a batch each. `visit` follows each such round, and is told how many had one.
    void make_pass(const Turn& turn, std::int64_t batches, const std::function<void(int)>& visit);

    /// Appends to `rows`, for each of the positions that are `drawn`: the patch, the sums that are
    /// wanted of it, and the source's own.
    void gather(const Turn& turn, const Node& user, const std::vector<float>& carried,
                const std::vector<std::int64_t>& drawn, std::vector<float>& rows) const;

    RefitJob job_;
    const PruningPlan& plan_;
    Route route_;
    const Graph& source_graph_;
    Flow source_;
    std::optional<Flow> model_;
};

/// The layer's mask, or one in which all are live.
Mask mask_or_live(const PlannedLayer& layer, const Masks& masks);

/// Gives the turn's layers the weights of `fit`, and moves their offset to go with those. In
/// `graph` that offset is still the source's.
void adopt(LayerFit& fit, const Turn& turn, Graph& graph, const RefitSettings& settings);

}  // namespace espalier
