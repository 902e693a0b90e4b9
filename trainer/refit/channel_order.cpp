#include "trainer/refit/channel_order.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sparsity/pruning/magnitude.h"
#include "sparsity/tally.h"
#include "trainer/score/distortion.h"

namespace espalier {
namespace {

constexpr std::int64_t measured_samples = 64;

/// Fewer zeros than this in a layer are taken for chance.
constexpr double least_pruned = 0.05;

/// For the input of each layer that is pruned, the variance of each channel.
std::map<std::string, std::vector<double>> input_variances(const RefitJob& job,
                                                           const PruningPlan& plan,
                                                           const Graph& graph) {
    const Sampling& sampling = job.samples.sampling();
    const Shapes shapes = infer_shapes(graph, job.samples.data().input_shapes(sampling.batch));
    std::map<std::string, std::string> inputs;
    Cut cut;
    for (const PlannedLayer& layer : plan.layers) {
        if (!layer.pruned()) continue;
        cut.wanted.push_back(std::ranges::find(graph.nodes, layer.name, &Node::name)->inputs[0]);
        inputs[layer.name] = cut.wanted.back();
    }
    Flow flow(job.device, graph, shapes, job.folder);
    flow.begin_pass(cut, 0);
    const std::int64_t batches = std::min(sampling.batches, measured_samples / sampling.batch);
    std::map<std::string, std::vector<double>> means;
    std::map<std::string, std::vector<double>> variances;
    Batch batch;
    for (std::int64_t number = 0; number < batches; ++number) {
        job.observer.throw_if_stopped();
        job.samples.fill(number, batch);
        flow.run(number, &batch);
        for (const auto& [layer, input] : inputs) {
            const Tensor& x = flow[input];
            const std::int64_t plane = plane_size(x.shape);
            const auto count = static_cast<double>(batches * x.shape[0] * plane);
            means[layer].resize(x.shape[1]);
            variances[layer].resize(x.shape[1]);
            for (std::int64_t i = 0; i < x.shape[0] * x.shape[1]; ++i) {
                const auto values = std::span(x.values).subspan(i * plane, plane);
                means[layer][i % x.shape[1]] +=
                    std::reduce(values.begin(), values.end(), 0.0) / count;
                variances[layer][i % x.shape[1]] +=
                    std::inner_product(values.begin(), values.end(), values.begin(), 0.0) / count;
            }
        }
    }
    for (auto& [layer, squares] : variances) {
        for (std::size_t i = 0; i < squares.size(); ++i)
            squares[i] = std::max(squares[i] - std::pow(means[layer][i], 2), 0.0);
    }
    return variances;
}

/// For each bundle, the sum of the logarithms of what it adds to the layers that read it, and of
/// what those that make it give. Larger layers count for more.
std::vector<double> strengths_of(const RefitJob& job, const PruningPlan& plan, const Graph& graph,
                                 const ChannelMap& channels) {
    const Pattern& pattern = plan.settings.pattern;
    std::vector<double> strengths(channels.kept_because.size());
    const auto variances = input_variances(job, plan, graph);
    for (const PlannedLayer& layer : plan.layers) {
        if (!layer.pruned()) continue;
        const std::vector<float>& weights = graph.constants.at(layer.weight).values;
        const std::vector<double> gains = batch_norm_gains(graph, layer);
        const std::vector<double>& spreads = variances.at(layer.name);
        std::vector<double> made(layer.outputs);
        std::vector<double> read(spreads.size());
        for (std::int64_t i = 0; i < layer.weights(); ++i) {
            const std::int64_t filter = i / layer.filter_size;
            const std::int64_t input = filter / (layer.outputs / layer.groups) * layer.inputs +
                                       i % layer.filter_size / layer.taps();
            const double square = std::pow(weights[i] * gains[filter], 2) * spreads[input];
            made[filter] += square;
            read[input] += square;
        }
        const Node& node = *std::ranges::find(graph.nodes, layer.name, &Node::name);
        const auto add = [&](const std::vector<double>& squares, const std::string& tensor) {
            const double mean =
                std::reduce(squares.begin(), squares.end()) / static_cast<double>(squares.size());
            for (std::size_t i = 0; i < squares.size() && std::isnormal(mean); ++i) {
                strengths[channels.bundles_of.at(tensor)[i]] +=
                    static_cast<double>(layer.weights()) * std::log(squares[i] / mean + 0.01);
            }
        };
        if (pattern.outputs > 1) add(made, node.outputs[0]);
        if (pattern.inputs > 1 || pattern.kind == Pattern::n_of_m) add(read, node.inputs[0]);
    }
    return strengths;
}

/// Deals the bundles out among runs of that length, to and fro.
BundleList dealt(const BundleList& sorted, std::size_t run) {
    if (sorted.size() % run != 0) return sorted;
    const std::size_t runs = sorted.size() / run;
    BundleList order(sorted.size());
    for (std::size_t i = 0; i < sorted.size(); ++i) {
        const std::size_t round = i / runs;
        order[(round % 2 == 0 ? i % runs : runs - 1 - i % runs) * run + round] = sorted[i];
    }
    return order;
}

/// Bundles are told apart by the tensors that they pass through. That is not enough where a slice
/// takes different channels from each of them.
bool keeps_outputs(const RefitJob& job, const Reordering& order, const Graph& graph) {
    constexpr double rounding = 1e-7;
    Graph reordered = graph;
    Masks none;
    reorder_bundles(order, reordered, none);
    return Distortion(job.device, graph, job.samples.data()).of(reordered) <= rounding;
}

}  // namespace

std::optional<Reordering> order_for_pattern(const RefitJob& job, const PruningPlan& plan,
                                            const Graph& graph, const Masks& masks) {
    const Pattern& pattern = plan.settings.pattern;
    const auto has_zeros = [&](const PlannedLayer& layer) {
        return count_pruned(layer, masks) >= count_up(least_pruned, layer.weights());
    };
    if ((pattern.kind != Pattern::blocks && pattern.kind != Pattern::n_of_m) ||
        std::ranges::none_of(plan.layers, &PlannedLayer::pruned) ||
        !job.settings.uses(Ingredient::reordering))
        return std::nullopt;
    if (std::ranges::any_of(plan.layers, has_zeros)) {
        job.observer.note("the channels keep their order, since the model has zeros already");
        return std::nullopt;
    }

    Reordering order{trace_channels(graph)};
    std::vector<double> strengths = strengths_of(job, plan, graph, order.channels);
    job.ranks.follow(strengths);
    order.sources.resize(strengths.size());
    std::iota(order.sources.begin(), order.sources.end(), 0);
    for (const BundleList& places : interchangeable_bundles(order.channels)) {
        BundleList sorted = places;
        std::ranges::stable_sort(sorted, std::greater{},
                                 [&](std::int32_t bundle) { return strengths[bundle]; });
        if (pattern.kind == Pattern::n_of_m) sorted = dealt(sorted, pattern.run);
        for (std::size_t i = 0; i < places.size(); ++i) order.sources[places[i]] = sorted[i];
    }
    if (job.ranks.any(!keeps_outputs(job, order, graph))) return std::nullopt;
    return order;
}

}  // namespace espalier
