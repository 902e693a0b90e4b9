#include "pipeline/inspection.h"

#include "graph/shapes.h"

namespace espalier {

Inspection inspect_model(const Graph& graph, const std::set<std::filesystem::path>& stored) {
    Inspection inspection{.inputs = graph.inputs,
                          .counted_at = workable_input_shapes(graph),
                          .sparsity = weight_sparsity(graph)};
    for (const std::filesystem::path& file : stored)
        inspection.bytes += std::filesystem::file_size(file);
    const Shapes shapes = infer_shapes(graph, inspection.counted_at);
    for (const std::string& name : graph.outputs)
        inspection.outputs.push_back({name, shapes.at(name)});
    inspection.layers = summarize(graph, inspection.counted_at);
    for (const LayerSummary& layer : inspection.layers) {
        inspection.total.weights += layer.weights;
        inspection.total.zeros += layer.zeros;
        inspection.total.macs += layer.macs;
    }
    return inspection;
}

}  // namespace espalier
