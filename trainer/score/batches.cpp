#include "trainer/score/batches.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "data/batches/batch_queue.h"
#include "graph/batch.h"
#include "graph/shapes.h"

namespace espalier {

std::int64_t evaluation_batch(const Graph& graph, const Dataset& data) {
    std::int64_t largest = 1;
    for (const auto& [name, shape] : infer_shapes(graph, data.input_shapes(1))) {
        if (!graph.constants.contains(name)) largest = std::max(largest, element_count(shape));
    }
    const std::int64_t batch =
        std::min(data.size(), std::clamp<std::int64_t>((1 << 20) / largest, 1, 64));
    return takes_batch(graph, data, batch) ? batch : 1;
}

bool takes_batch(const Graph& graph, const Dataset& data, std::int64_t batch) {
    try {
        infer_shapes(graph, data.input_shapes(batch));
        return keeps_samples_in_order(graph, data.input_shapes(1));
    } catch (const InputError&) {
        return false;
    }
}

void for_each_batch(const Graph& graph, const Dataset& data,
                    const std::function<void(const Batch&, BatchShare)>& visit,
                    Observer& observer) {
    const std::int64_t size = evaluation_batch(graph, data);
    const std::int64_t batches = divide_up(data.size(), size);
    BatchQueue queue(0, batches, [&](std::int64_t number, Batch& batch) {
        std::vector<std::int64_t> indices(size);
        for (std::int64_t i = 0; i < size; ++i)
            indices[i] = std::min(number * size + i, data.size() - 1);
        data.fill(indices, batch);
    });
    for (std::int64_t number = 0; number < batches; ++number) {
        observer.throw_if_stopped();
        visit(queue.next(), {std::min(size, data.size() - number * size), size, number * size});
    }
}

}  // namespace espalier
