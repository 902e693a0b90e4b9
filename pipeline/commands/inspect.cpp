#include "pipeline/commands/inspect.h"

#include "base/error.h"
#include "graph/shapes.h"
#include "graph/sharing.h"
#include "pipeline/deploy/board_export.h"

namespace espalier {
namespace {

/// A vendor's runtime gets an export, which has another size, and may not be possible.
Fit fit_of(const ModelFile& file, const Graph& graph, const Profile& board,
           const Inspection& inspection) {
    if (board.vendor.empty()) return fit_on(board, graph, inspection.counted_at, inspection.bytes);
    Fit fit = fit_on(board, graph, inspection.counted_at, 0);
    if (!fit.obstacles.empty()) return fit;
    try {
        return fit_on(board, graph, inspection.counted_at,
                      export_for(board, file, graph, inspection.counted_at).bytes.size());
    } catch (const InputError& error) {
        fit.obstacles.emplace_back(error.what());
        return fit;
    }
}

}  // namespace

Inspection inspect_model(const ModelFile& file, const Graph& graph,
                         const std::optional<Profile>& board) {
    Inspection inspection{.inputs = graph.inputs,
                          .counted_at = workable_input_shapes(graph),
                          .sparsity = weight_sparsity(graph),
                          .bytes = stored_bytes(file)};
    if (board) inspection.fit = fit_of(file, graph, *board, inspection);
    const Shapes shapes = infer_shapes(graph, inspection.counted_at);
    for (const std::string& name : graph.outputs)
        inspection.outputs.push_back({name, shapes.at(name)});
    inspection.layers = summarize(graph, inspection.counted_at);
    for (std::size_t i = 0; i < inspection.layers.size(); ++i) {
        const LayerSummary& layer = inspection.layers[i];
        inspection.total.macs += layer.macs;
        if (borrows_weight(graph, graph.nodes[i])) continue;
        inspection.total.weights += layer.weights;
        inspection.total.zeros += layer.zeros;
    }
    return inspection;
}

}  // namespace espalier
