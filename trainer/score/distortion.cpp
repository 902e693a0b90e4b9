#include "trainer/score/distortion.h"

#include <algorithm>
#include <cmath>

#include "graph/summary.h"
#include "runtime/session.h"
#include "trainer/objective.h"
#include "trainer/score/batches.h"

namespace espalier {
namespace {

/// Each of a few hundred trial models runs on these, so together they get a fraction of a second.
std::int64_t affordable_samples(const Graph& graph, const Dataset& data, std::int64_t least) {
    constexpr std::int64_t most_macs = 4'000'000'000;
    std::int64_t macs = 1;
    for (const LayerSummary& layer : summarize(graph, data.input_shapes(1))) macs += layer.macs;
    return std::clamp<std::int64_t>(most_macs / macs, least, 512);
}

}  // namespace

Distortion::Distortion(Engine& engine, const Graph& unpruned, const Dataset& data,
                       std::int64_t least_samples)
    : engine_(engine) {
    Session session(engine, graph_for_loss(unpruned, Loss::match));
    for_each_batch(session.graph(), data.drawn(affordable_samples(unpruned, data, least_samples)),
                   [&](const Batch& batch, BatchShare) {
                       cases_.push_back({batch.inputs, session.run(batch.inputs)});
                   });
}

double Distortion::of(const Graph& pruned) const {
    constexpr double ruined = 1e12;
    Session session(engine_, graph_for_loss(pruned, Loss::match));
    std::vector<double> errors(cases_[0].outputs.size());
    std::vector<double> squares(errors.size());
    for (const Case& known : cases_) {
        const std::vector<Tensor> outputs = session.run(known.inputs);
        for (std::size_t part = 0; part < errors.size(); ++part) {
            const std::vector<float>& expected = known.outputs[part].values;
            for (std::size_t i = 0; i < expected.size(); ++i) {
                errors[part] +=
                    std::pow(static_cast<double>(outputs[part].values[i]) - expected[i], 2);
                squares[part] += std::pow(static_cast<double>(expected[i]), 2);
            }
        }
    }
    double total = 0;
    for (std::size_t part = 0; part < errors.size(); ++part)
        total += errors[part] == 0 ? 0 : errors[part] / squares[part];
    return total < ruined ? total : ruined;
}

}  // namespace espalier
