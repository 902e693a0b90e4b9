#include "trainer/refit/refit_estimate.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/files.h"
#include "engine/device/buffer.h"
#include "graph/summary.h"
#include "trainer/refit/route.h"

namespace espalier {
namespace {

/// Fitted to the runs of bench/refit.py on a CPU: the share of the peak that products reach, and
/// how many operations at the peak take as long as the host does with one value.
constexpr double share_of_peak = 0.6;
constexpr double operations_a_value = 300;
constexpr double operations_a_weight = 4000;
/// Of setting up a layer's pass, and of the least that a survey runs the whole model for.
constexpr double operations_a_turn = 1e10;
constexpr double operations_a_trial = 2e10;

/// How often a layer's weights are multiplied by a square matrix, and how many of those are
/// inverted.
struct Effort {
    double products;
    double inversions;
};

double operations_of(const Graph& graph, const PruningPlan& plan, const Route& route,
                     std::int64_t batch, Effort effort) {
    std::map<std::string, double> costs;
    for (const LayerSummary& layer : summarize(graph, inputs_at_batch(graph, batch)))
        costs[layer.name] = 2 * static_cast<double>(layer.macs) / share_of_peak;
    const auto cost_of = [&](const std::vector<std::string>& given, const Cut& cut) {
        double cost = 0;
        for (const Node& node : part_of(graph, route.shapes, given, cut.wanted).nodes)
            cost += costs[node.name];
        for (const std::string& name : cut.wanted)
            cost +=
                2 * operations_a_value * static_cast<double>(element_count(route.shapes.at(name)));
        return cost;
    };
    double total = 0;
    Turn last;
    for (const Turn& turn : route.turns) {
        const auto stored = static_cast<double>(std::min(last.stored_batches, turn.batches));
        for (const auto side : {&Turn::source, &Turn::model}) {
            total += stored * cost_of((last.*side).stored, turn.*side) +
                     (static_cast<double>(turn.batches) - stored) * cost_of({}, turn.*side);
        }
        const PlannedLayer& layer = plan.layers[turn.layer];
        const auto size = static_cast<double>(layer.filter_size);
        const auto weights = static_cast<double>(layer.weights());
        const double inputs = size * static_cast<double>(layer.groups);
        const std::int64_t positions = plane_size(route.shapes.at(turn.users[0].outputs[0]));
        const auto patches =
            static_cast<double>(turn.batches * batch * std::min(turn.places, positions));
        total +=
            patches * ((inputs * size + 2 * weights) / share_of_peak + inputs * operations_a_value);
        if (layer.pruned() && !plan.removes_filters()) {
            total += effort.products * weights * (2 * size / share_of_peak + operations_a_weight) +
                     effort.inversions * 3 * inputs * size * size;
        }
        total += operations_a_turn;
        last = turn;
    }
    return total;
}

}  // namespace

RefitEstimate estimate_refit(const DeviceInfo& device, const Graph& graph, const PruningPlan& plan,
                             const Sampling& sampling) {
    const std::vector<Shape> inputs = inputs_at_batch(graph, sampling.batch);
    const Route route = plan_route(graph, inputs, plan, sampling);
    const Route surveyed = plan_survey_route(graph, inputs, plan, layers_to_survey(plan), sampling);
    RefitEstimate estimate{operations_of(graph, plan, route, sampling.batch, {70, 3.5}) +
                               operations_of(graph, plan, surveyed, sampling.batch, {40, 1.5}) +
                               operations_a_trial * static_cast<double>(surveyed.turns.size()),
                           0, std::max(route.stored_bytes, surveyed.stored_bytes)};
    std::int64_t constants = 0;
    std::int64_t largest = 0;
    for (const auto& [name, shape] : route.shapes) {
        if (graph.constants.contains(name))
            constants += element_count(shape);
        else
            largest = std::max(largest, element_count(shape));
    }
    std::int64_t solver = 0;
    for (const Turn& turn : route.turns) {
        const PlannedLayer& layer = plan.layers[turn.layer];
        const std::int64_t square = layer.groups * layer.filter_size * layer.filter_size;
        if (square * float_bytes > std::min(device.max_buffer_bytes, device.memory_bytes / 5)) {
            throw InputError(
                "layer '{}': its filters have {} weights, and refitting them needs matrices of {}, "
                "which {} has no room for\n  name it in sparsity.exclude, or prune it in a stage "
                "that trains",
                layer.name, layer.filter_size, format_bytes(square * float_bytes), device.name);
        }
        solver = std::max(solver, 5 * square + 16 * layer.weights());
    }
    estimate.bytes = float_bytes * (solver + 8 * constants + 12 * largest);
    return estimate;
}

}  // namespace espalier
