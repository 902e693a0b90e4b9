#include "trainer/refit/samples.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/error.h"
#include "data/batches/variation.h"
#include "graph/batch.h"
#include "graph/shapes.h"
#include "graph/summary.h"

namespace espalier {
namespace {

constexpr std::int64_t usual_samples = 2048;
constexpr std::int64_t least_samples = 64;
/// Of all the samples together: about what ResNet-50 takes for the usual number.
constexpr std::int64_t most_macs = 9'000'000'000'000;
/// After so many rounds, a picture's variations show little that is new.
constexpr std::int64_t most_rounds = 8;

/// The late layers have few positions, and need several samples to fill their vectors.
std::int64_t batch_for(const Graph& graph) {
    std::int64_t largest = 1;
    for (const auto& [name, shape] : infer_shapes(graph, native_input_shapes(graph))) {
        if (!graph.constants.contains(name)) largest = std::max(largest, element_count(shape));
    }
    const std::int64_t batch = std::clamp<std::int64_t>((1 << 22) / largest, 1, 4);
    try {
        infer_shapes(graph, inputs_at_batch(graph, batch));
        return keeps_samples_in_order(graph, native_input_shapes(graph)) ? batch : 1;
    } catch (const InputError&) {
        return 1;
    }
}

}  // namespace

Sampling plan_sampling(const Graph& graph, std::optional<std::int64_t> stored,
                       const RefitSettings& settings) {
    Sampling sampling{.batch = batch_for(graph),
                      .stored = stored.value_or(usual_samples),
                      .varied = are_photographs(native_input_shapes(graph)) &&
                                settings.uses(Ingredient::variation)};
    std::int64_t macs = 1;
    for (const LayerSummary& layer : summarize(graph, native_input_shapes(graph)))
        macs += layer.macs;
    const std::int64_t samples = settings.samples.value_or(
        std::min(std::clamp(most_macs / macs, least_samples, usual_samples),
                 sampling.stored * (sampling.varied ? most_rounds : 1)));
    sampling.batches = divide_up(samples, sampling.batch);
    return sampling;
}

RefitSamples::RefitSamples(const Dataset& data, Sampling sampling, Random random)
    : data_(data), sampling_(sampling), random_(random), order_(epoch_order(data.size(), random)) {}

void RefitSamples::fill(std::int64_t number, Batch& batch) const {
    const std::int64_t first = number * sampling_.batch;
    std::vector<std::int64_t> indices(sampling_.batch);
    for (std::int64_t row = 0; row < sampling_.batch; ++row)
        indices[row] = order_[(first + row) % data_.size()];
    const Random random = random_.branch(number);
    data_.fill(indices, batch, random.branch(0));
    for (std::int64_t row = 0; row < sampling_.batch && sampling_.varied; ++row) {
        const std::int64_t round = (first + row) / data_.size();
        if (round > 0) vary(batch.inputs[0], row, round % 2 == 1, random.branch(row + 1));
    }
}

}  // namespace espalier
