#include "pipeline/calibration.h"

#include "base/error.h"
#include "graph/rewrite.h"
#include "runtime/session.h"
#include "trainer/batches.h"

namespace espalier {

Graph calibrate_and_quantize(Device& device, const Graph& graph, const Dataset& data,
                             const Quantization& settings) {
    Graph probed = graph;
    probed.outputs = tensors_to_calibrate(graph);
    if (probed.outputs.empty()) return graph;
    std::map<std::string, Histogram> seen;
    Session session(device, probed);
    std::vector<Tensor> values;
    for_each_batch(probed, data.drawn(settings.calibration_samples),
                   [&](const Batch& batch, BatchShare share) {
                       session.run(batch.inputs, values);
                       for (std::size_t i = 0; i < values.size(); ++i) {
                           const std::span all(values[i].values);
                           at_place(fmt::format("tensor '{}'", probed.outputs[i]), [&] {
                               seen[probed.outputs[i]].add(all.first(share(all.size())));
                           });
                       }
                   });
    return quantize(graph, seen, settings);
}

Graph quantize_for_timing(Graph graph, const Quantization& settings) {
    graph = bypassing(std::move(graph), [](const Node& node) { return node.is<Dropout>(); });
    fold_batch_norm(graph);
    std::map<std::string, Histogram> seen;
    for (const std::string& tensor : tensors_to_calibrate(graph))
        seen[tensor].add(std::array{1.0F});
    return quantize(std::move(graph), seen, settings);
}

}  // namespace espalier
