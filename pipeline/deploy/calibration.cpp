#include "pipeline/deploy/calibration.h"

#include "export/int8/observations.h"
#include "graph/rewrite.h"
#include "runtime/session.h"
#include "trainer/score/batches.h"

namespace espalier {

Graph calibrate_and_quantize(Engine& engine, const Graph& graph, const Dataset& data,
                             const Quantization& settings, Observer& observer) {
    const Dataset samples = data.drawn(settings.calibration_samples);
    Observations seen(graph, samples.size());
    Graph probed = graph;
    probed.outputs = seen.tensors();
    if (probed.outputs.empty()) return graph;
    Session session(engine, probed);
    std::vector<Tensor> values;
    const auto add = [&](const Batch& batch, BatchShare share) {
        session.run(batch.inputs, values);
        for (std::size_t i = 0; i < values.size(); ++i)
            seen.add(probed.outputs[i], values[i], share(values[i].values.size()));
    };
    for_each_batch(probed, samples, add, observer);
    return quantize(graph, seen, settings);
}

Graph quantize_for_timing(Graph graph, const Quantization& settings) {
    graph = bypassing(std::move(graph), [](const Node& node) { return node.is<Dropout>(); });
    fold_batch_norm(graph);
    const Observations nothing(graph, 1);
    return quantize(std::move(graph), nothing, settings);
}

}  // namespace espalier
