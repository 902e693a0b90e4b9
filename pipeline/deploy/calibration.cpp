#include "pipeline/deploy/calibration.h"

#include <fmt/format.h>

#include <functional>

#include "export/int8/balance.h"
#include "export/int8/observations.h"
#include "export/int8/rounded_tensors.h"
#include "graph/rewrite.h"
#include "runtime/session.h"
#include "sparsity/layers.h"
#include "trainer/score/batches.h"
#include "trainer/score/distortion.h"

namespace espalier {
namespace {

/// Distortions, which are squares: an error of a tenth in the outputs, and of half that.
constexpr double bearable = 0.01;
constexpr double bearable_of_one = 0.0025;

using Sources = std::map<std::string, std::string>;

std::set<std::string> excluded_tensors(const Graph& graph, const Quantization& settings) {
    const Sources sources = rounded_tensors(graph).sources;
    std::set<std::string> tensors;
    if (settings.exclude.empty()) return tensors;
    for (const PlannedLayer& layer : choose_layers(graph, {.exclude = settings.exclude})) {
        const std::string& input =
            std::ranges::find(graph.nodes, layer.name, &Node::name)->inputs[0];
        if (layer.skip_reason == excluded_by_name && sources.contains(input))
            tensors.insert(sources.at(input));
    }
    return tensors;
}

using Harms = std::multimap<double, std::string, std::greater<>>;

/// Rounds each tensor alone, with the layers that read it.
Harms harms_of(const Graph& graph, const Observations& seen, const Quantization& settings,
               const Distortion& distortion, Observer& observer) {
    std::set<std::string> all;
    for (const auto& entry : rounded_tensors(graph).sources) all.insert(entry.second);
    const std::set<std::string> excluded = excluded_tensors(graph, settings);
    Harms harms;
    for (const std::string& tensor : all) {
        observer.throw_if_stopped();
        if (excluded.contains(tensor)) continue;
        std::set<std::string> others = all;
        others.erase(tensor);
        harms.emplace(distortion.of(quantize(graph, seen, settings, others)), tensor);
    }
    return harms;
}

/// The worst stay in floats, until the rest come to a bearable distortion.
std::set<std::string> unbearable_tensors(const Harms& harms, double total) {
    double sum = 0;
    for (const auto& entry : harms) sum += entry.first;
    // Where most layers suffer alike, floats in a few would cost speed and gain little.
    const double least = std::max(bearable_of_one, std::min(total, sum) / 10);
    std::set<std::string> unrounded;
    for (const auto& [harm, tensor] : harms) {
        if (sum <= bearable || harm < least) break;
        unrounded.insert(tensor);
        sum -= harm;
    }
    return unrounded;
}

Graph quantize_what_bears_it(Engine& engine, const Graph& graph, const Dataset& data,
                             const Observations& seen, const Quantization& settings,
                             Observer& observer) {
    std::set<std::string> unrounded = excluded_tensors(graph, settings);
    Graph int8 = quantize(graph, seen, settings, unrounded);
    if (!settings.float_layers) return int8;
    const Distortion distortion(engine, graph, data);
    const double total = distortion.of(int8);
    if (total <= bearable) return int8;
    observer.note("int8 moves the outputs far, so each layer is tried alone");
    unrounded.merge(
        unbearable_tensors(harms_of(graph, seen, settings, distortion, observer), total));
    Graph mixed = quantize(graph, seen, settings, unrounded);
    if (mixed.scales.empty() || distortion.of(mixed) > total / 2) {
        observer.note("no few layers are to blame, so all are made int8");
        return int8;
    }
    return mixed;
}

/// `see` takes a batch of each of the `tensors`.
void watch(Engine& engine, Graph graph, const std::vector<std::string>& tensors,
           const Dataset& samples, Observer& observer,
           const std::function<void(const std::vector<Tensor>&, BatchShare)>& see) {
    if (tensors.empty()) return;
    graph.outputs = tensors;
    Session session(engine, graph);
    std::vector<Tensor> values;
    const auto add = [&](const Batch& batch, BatchShare share) {
        session.run(batch.inputs, values);
        see(values, share);
    };
    for_each_batch(graph, samples, add, observer);
}

/// `use` takes the balanced graph, and what was seen of it.
auto with_observations(Engine& engine, const Graph& source, const Dataset& data,
                       const Quantization& settings, Observer& observer, const auto& use) {
    const Dataset samples = data.drawn(settings.calibration_samples);
    Reaches reaches;
    if (settings.per_channel) {
        const std::vector<std::string> tensors =
            tensors_to_balance(source, samples.input_shapes(1));
        watch(engine, source, tensors, samples, observer,
              [&](const std::vector<Tensor>& batches, BatchShare) {
                  for (std::size_t i = 0; i < tensors.size(); ++i)
                      widen_reaches(reaches[tensors[i]], batches[i]);
              });
    }
    const Graph graph = balanced(source, reaches);
    Observations seen(graph, samples.size());
    watch(engine, graph, seen.tensors(), samples, observer,
          [&](const std::vector<Tensor>& batches, BatchShare share) {
              seen.add(batches, share.samples, share.size);
          });
    return use(graph, seen);
}

}  // namespace

Graph calibrate_and_quantize(Engine& engine, const Graph& source, const Dataset& data,
                             const Quantization& settings, Observer& observer) {
    return with_observations(engine, source, data, settings, observer,
                             [&](const Graph& graph, const Observations& seen) {
                                 return seen.tensors().empty()
                                            ? source
                                            : quantize_what_bears_it(engine, graph, data, seen,
                                                                     settings, observer);
                             });
}

std::vector<RoundingHarm> rounding_harms(Engine& engine, const Graph& source, const Dataset& data,
                                         const Quantization& settings, Observer& observer) {
    return with_observations(
        engine, source, data, settings, observer,
        [&](const Graph& graph, const Observations& seen) {
            const Sources sources = rounded_tensors(graph).sources;
            std::vector<RoundingHarm> harms;
            for (const auto& [harm, tensor] :
                 harms_of(graph, seen, settings, Distortion(engine, graph, data), observer)) {
                RoundingHarm found{harm};
                for (const Node& node : graph.nodes) {
                    const auto read = sources.find(node.inputs[0]);
                    if (has_learnt_weights(graph, node) && read != sources.end() &&
                        read->second == tensor)
                        found.layers.push_back(node.name);
                }
                if (!found.layers.empty()) harms.push_back(std::move(found));
            }
            return harms;
        });
}

void warn_of_float_layers(const Graph& int8, Observer& observer) {
    std::vector<std::string> floats;
    for (const Node& node : int8.nodes) {
        if (has_learnt_weights(int8, node) && !int8.scales.contains(weight_name(node)))
            floats.push_back(node.name);
    }
    if (floats.empty()) return;
    observer.warn(
        fmt::format("these layers cannot bear int8, and stay in floats: {}\n"
                    "  to round them all the same, set export.float_layers to false",
                    fmt::join(floats, ", ")));
}

Graph quantize_for_timing(Graph graph, const Quantization& settings) {
    graph = bypassing(std::move(graph), [](const Node& node) { return node.is<Dropout>(); });
    fold_batch_norm(graph);
    const Observations nothing(graph, 1);
    const std::set<std::string> unrounded = excluded_tensors(graph, settings);
    return quantize(std::move(graph), nothing, settings, unrounded);
}

}  // namespace espalier
