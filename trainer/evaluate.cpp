#include "trainer/evaluate.h"

#include <algorithm>
#include <cmath>

#include "graph/shapes.h"
#include "runtime/session.h"
#include "trainer/passes.h"

namespace espalier {
namespace {

/// Enough samples to fill the vectors, and few enough that the largest tensor stays near 4 MB.
std::int64_t evaluation_batch(const Graph& graph, const Dataset& data) {
    std::int64_t largest = 1;
    for (const auto& [name, shape] : infer_shapes(graph, {batch_shape(data, 1)})) {
        if (!graph.constants.contains(name)) largest = std::max(largest, element_count(shape));
    }
    return std::min(data.size(), std::clamp<std::int64_t>((1 << 20) / largest, 1, 64));
}

}  // namespace

Shape batch_shape(const Dataset& data, std::int64_t batch) {
    Shape shape{batch};
    for (const std::int64_t size : data.sample_shape()) shape.push_back(size);
    return shape;
}

void check_classifier(const Graph& graph, const Dataset& data) {
    data.check_fits(graph.inputs.at(0).shape);
    data.check_labels(count_classes(graph, batch_shape(data, 2)));
}

double accuracy(Device& device, const Graph& graph, const Dataset& data) {
    Session session(device, graph);
    std::vector<std::int64_t> indices(evaluation_batch(graph, data));
    Batch batch;
    std::int64_t correct = 0;
    for (std::int64_t first = 0; first < data.size(); first += std::ssize(indices)) {
        // The last batch is filled up with repeats, so that one set of kernels serves all.
        for (std::int64_t i = 0; i < std::ssize(indices); ++i)
            indices[i] = std::min(first + i, data.size() - 1);
        data.fill(indices, batch);
        const Tensor logits = session.run({batch.inputs})[0];
        const std::int64_t classes = logits.shape[1];
        for (std::int64_t i = 0; i < std::min(std::ssize(indices), data.size() - first); ++i) {
            const auto row = logits.values.begin() + i * classes;
            const auto best = std::max_element(row, row + classes);
            if (best - row == batch.labels[i] && !std::isnan(*best)) ++correct;
        }
    }
    return static_cast<double>(correct) / static_cast<double>(data.size());
}

}  // namespace espalier
