#include "trainer/loop/estimate.h"

#include <algorithm>
#include <limits>
#include <list>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/files.h"
#include "graph/shapes.h"
#include "kernels_cl/opencl_engine.h"
#include "kernels_cl/train/conv/listed_conv.h"
#include "runtime/session.h"
#include "trainer/objective.h"
#include "trainer/ranks/ranks.h"
#include "trainer/score/batches.h"
#include "trainer/step/learner.h"

namespace espalier {
namespace {

/// Fitted to the runs of bench/training.py on a CPU: the share of the peak that convolutions reach,
/// how many operations at the peak take as long as moving one value, and the cost of a launch.
constexpr double share_of_peak = 0.65;
constexpr double operations_a_value = 40;
constexpr double launch_s = 25e-6;

/// The layer's plan, if the stage is to put zeros among its weights.
const PlannedLayer* zeros_planned(const Stage& stage, const std::string& layer) {
    if (!stage.pruning || stage.pruning->removes_filters()) return nullptr;
    const std::vector<PlannedLayer>& layers = stage.pruning->layers;
    const auto found = std::ranges::find(layers, layer, &PlannedLayer::name);
    return found != layers.end() && found->pruned() ? &*found : nullptr;
}

std::int64_t rows_of_blocks(const Stage& stage) {
    return stage.pruning && stage.pruning->settings.pattern.outputs % 4 == 0 ? 4 : 1;
}

std::map<std::string, ConvShape> conv_shapes(const Graph& graph, std::int64_t batch) {
    const Shapes shapes = infer_shapes(graph, inputs_at_batch(graph, batch));
    std::map<std::string, ConvShape> convs;
    for (const Node& node : graph.nodes) {
        if (has_weights(node))
            convs[node.name] =
                conv_shape_of(node, shapes.at(node.inputs[0]), shapes.at(weight_name(node)));
    }
    return convs;
}

/// Lists of weights are longest at the point of the ramp where they begin to pay.
Masks with_longest_lists(const Device& device, const StageStart& start, std::int64_t batch) {
    Masks masks = start.masks;
    const std::int64_t rows = rows_of_blocks(start.stage);
    Random random(1);
    for (const auto& [name, shape] : conv_shapes(start.graph, batch)) {
        const PlannedLayer* layer = zeros_planned(start.stage, name);
        if (layer == nullptr) continue;
        const auto percent = static_cast<std::int64_t>(97 / listing_cost(device, shape, rows));
        const std::int64_t filter = shape.filter_size();
        Mask& mask = masks[layer->weight] = Mask(layer->weights());
        for (std::int64_t i = 0; i < std::ssize(mask); ++i) {
            const bool live =
                i / filter % rows == 0 ? random.below(100) < percent : mask[i - filter] != 0;
            mask[i] = live ? 1 : 0;
        }
    }
    return masks;
}

/// A session packs its weights, so it needs some.
Graph with_ones(Graph graph) {
    for (auto& [name, constant] : graph.constants) {
        if (constant.values.empty()) constant.values.assign(element_count(constant.shape), 1);
    }
    return graph;
}

std::int64_t bytes_at(const DeviceInfo& info, const StageStart& start, std::int64_t batch) {
    DeviceInfo boundless = info;
    boundless.memory_bytes = std::numeric_limits<std::int64_t>::max();
    OpenClEngine device(boundless, Rehearsal{});
    const StageSettings& settings = start.stage.settings;
    const std::vector<Shape> inputs = inputs_at_batch(start.graph, batch);
    // In the order of a run, since that decides which workspaces are shared.
    Learner learner(device, start.graph, inputs, settings, start.tuning);
    if (!start.masks.empty()) learner.bind(start.masks);
    std::list<Session> sessions;
    if (settings.has_teacher()) {
        sessions.emplace_back(device, with_ones(graph_for_stage(start.unpruned, settings)))
            .prepare(inputs);
    }
    if (const Masks masks = with_longest_lists(device, start, batch); masks != start.masks)
        learner.bind(masks);
    learner.rest();
    if (start.test != nullptr) {
        const std::vector<Shape> tested =
            start.test->input_shapes(evaluation_batch(start.graph, *start.test));
        sessions.emplace_back(device, with_ones(start.graph)).prepare(tested);
        if (start.scores_agreement)
            sessions.emplace_back(device, with_ones(start.unpruned)).prepare(tested);
    }
    std::int64_t bytes = device.take_peak_bytes();
    // The lists, and the sums that follow them, vary with where the zeros fall.
    if (start.stage.pruning && !device.wide()) bytes += bytes / 10;
    if (bytes <= info.memory_bytes) return bytes;
    throw InputError(
        "too little device memory: training and testing need {}, and {} has {}\n  use a smaller "
        "batch or input, or another --device",
        format_bytes(bytes), info.name, format_bytes(info.memory_bytes));
}

/// What a pass of a layer's products costs beside the dense kernel, over the whole stage.
double mean_cost(const Device& device, const StageStart& start,
                 const std::vector<PruningStep>& steps, const PassLaunch& launch,
                 const ConvShape& shape) {
    const Stage& stage = start.stage;
    double cost = 1;
    const auto node = std::ranges::find(start.graph.nodes, launch.layer, &Node::name);
    if (launch.launch.name.starts_with("sparse") && start.masks.contains(weight_name(*node))) {
        const Mask& mask = start.masks.at(weight_name(*node));
        cost = listing_cost(device, shape, launch.launch.name == "sparse" ? 1 : 4) *
               static_cast<double>(std::ranges::count(mask, 1)) / static_cast<double>(mask.size());
    }
    if (device.wide() || zeros_planned(stage, launch.layer) == nullptr) return cost;
    // Turned round, a block's weights lie in four lists.
    const double unpruned = listing_cost(
        device, shape, launch.pass == Pass::input_gradient ? 1 : rows_of_blocks(stage));
    double sum = 0;
    std::int64_t since = 0;
    for (const PruningStep& step : steps) {
        sum += cost * static_cast<double>(step.iteration - since);
        cost = std::min(cost, unpruned * (1 - step.sparsity));
        since = step.iteration;
    }
    return (sum + cost * static_cast<double>(stage.iterations - since)) /
           static_cast<double>(stage.iterations);
}

}  // namespace

std::int64_t training_bytes(const DeviceInfo& device, const StageStart& start) {
    const std::int64_t batch = world().part_of(start.stage.settings.batch).samples;
    try {
        return bytes_at(device, start, batch);
    } catch (const InputError& error) {
        std::int64_t fits = 0;
        for (std::int64_t fails = batch; fails - fits > 1;) {
            const std::int64_t middle = (fits + fails) / 2;
            try {
                bytes_at(device, start, middle);
                fits = middle;
            } catch (const InputError&) {
                fails = middle;
            }
        }
        if (fits == 0) throw;
        throw InputError("{}\n  a batch of {} would fit, and `accumulate` can make up the rest",
                         error.what(), fits * world().count);
    }
}

double training_seconds(const DeviceInfo& device, double peak_gflops, const StageStart& start,
                        const std::vector<PruningStep>& steps) {
    const Stage& stage = start.stage;
    const StageSettings& settings = stage.settings;
    OpenClEngine rehearsal(device, Rehearsal{});
    const std::int64_t own = world().part_of(settings.batch).samples;
    Learner learner(rehearsal, start.graph, inputs_at_batch(start.graph, own), settings,
                    start.tuning);
    if (!start.masks.empty()) learner.bind(start.masks);
    const std::map<std::string, ConvShape> convs = conv_shapes(start.graph, own);
    std::map<Pass, double> seconds;
    for (const PassLaunch& each : learner.step_launches()) {
        const double cost = each.macs > 0 && convs.contains(each.layer)
                                ? mean_cost(rehearsal, start, steps, each, convs.at(each.layer))
                                : 1;
        const double operations = 2 * static_cast<double>(each.macs) * cost / share_of_peak +
                                  static_cast<double>(each.values) * operations_a_value;
        seconds[each.pass] += launch_s + operations / (peak_gflops * 1e9);
    }
    const double forward = seconds[Pass::forward];
    const double batch = forward * (settings.has_teacher() ? 2 : 1) + seconds[Pass::loss] +
                         seconds[Pass::input_gradient] + seconds[Pass::weight_gradient] +
                         seconds[Pass::backward];
    const std::int64_t test_samples = start.test != nullptr ? start.test->size() : 0;
    const std::int64_t tested = test_samples * divide_up(stage.iterations, stage.test_interval());
    return static_cast<double>(stage.iterations) *
               (static_cast<double>(settings.accumulate) * batch + seconds[Pass::update]) +
           forward * static_cast<double>(tested) / static_cast<double>(settings.batch);
}

}  // namespace espalier
