#include "pipeline/inspection.h"

#include "graph/shapes.h"
#include "pipeline/model_file.h"

namespace espalier {

Inspection inspect_model(const std::filesystem::path& path) {
    const Graph graph = load_model(path);
    Inspection inspection{.inputs = graph.inputs,
                          .counted_at = workable_input_shapes(graph),
                          .sparsity = weight_sparsity(graph),
                          .bytes = std::filesystem::file_size(path)};
    inspection.layers = summarize(graph, inspection.counted_at);
    for (const LayerSummary& layer : inspection.layers) {
        inspection.total.weights += layer.weights;
        inspection.total.zeros += layer.zeros;
        inspection.total.macs += layer.macs;
    }
    return inspection;
}

}  // namespace espalier
