#include "sparsity/plan.h"

namespace espalier {

PruningPlan plan_pruning(const Graph& graph, const SparsitySettings& settings,
                         std::int64_t stage_iterations, bool softmax_loss) {
    const SparsitySettings resolved = with_defaults(settings, stage_iterations);
    return {resolved, stage_iterations, make_ramp(resolved),
            choose_layers(graph, resolved, softmax_loss)};
}

}  // namespace espalier
