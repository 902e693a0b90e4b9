// Small graphs, and a stage of pruning with no training, for this folder's tests.
#pragma once

#include "sparsity/forecast/forecast.h"
#include "sparsity/forecast/outcome.h"
#include "tests/support/expect.h"

namespace espalier {

/// Adds a layer after the last: a linear one if `weight` is a matrix, and otherwise a convolution.
/// Pruning never infers shapes, so the layers need not fit one another.
inline void append_layer(Graph& graph, const std::string& name, Tensor weight,
                         std::int64_t groups = 1) {
    const Operator op = weight.shape.size() == 2 ? Operator(Linear{}) : Conv{.groups = groups};
    const std::string input = graph.nodes.empty() ? "input" : graph.nodes.back().name;
    graph.nodes.push_back({name, op, {input, name + ".weight"}, {name}});
    graph.constants[name + ".weight"] = std::move(weight);
    graph.outputs = {name};
}

/// Its layer is named "only".
inline Graph one_layer(Tensor weight, std::int64_t groups = 1) {
    Graph graph;
    append_layer(graph, "only", std::move(weight), groups);
    return graph;
}

struct Stage {
    Graph graph;
    Masks masks;
    PruningPlan plan;
    PruningProgress progress;
    std::vector<PruningStep> steps;

    Stage(Graph start, const SparsitySettings& settings, std::int64_t iterations)
        : graph(std::move(start)),
          masks(masks_from_zeros(graph)),
          plan(plan_pruning(graph, settings, iterations)) {}

    void visit(std::int64_t iteration) {
        if (!step_due(plan, progress, iteration)) return;
        if (const auto step = take_step(plan, progress, iteration, graph, masks)) {
            steps.push_back(*step);
        }
    }

    Stage& run() {
        for (std::int64_t i = 0; i <= plan.iterations; ++i) visit(i);
        return *this;
    }

    std::vector<float>& weights() { return graph.constants.at("only.weight").values; }

    PruningOutcome outcome() const { return assess_pruning(plan, progress, graph, masks); }
};

inline std::vector<std::int64_t> iterations_of(const std::vector<PruningStep>& steps) {
    std::vector<std::int64_t> iterations;
    iterations.reserve(steps.size());
    for (const PruningStep& step : steps) iterations.push_back(step.iteration);
    return iterations;
}

}  // namespace espalier
