#include "trainer/refit/route.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/arithmetic.h"
#include "engine/device/buffer.h"
#include "graph/sharing.h"

namespace espalier {
namespace {

using Tensors = std::set<std::string>;

constexpr std::int64_t most_stored_bytes = std::int64_t{2} << 30;

/// A layer that is not pruned is left as it is, if refitting it would take gigabytes.
constexpr std::int64_t largest_filter_to_mend = 8192;

/// `wanted`, and the activations that they are made from, back to those that are `given`.
Tensors needed_for(const Graph& graph, Tensors wanted, const Tensors& given = {}) {
    for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
        if (!wanted.contains(node->outputs[0]) || given.contains(node->outputs[0])) continue;
        for (const std::string& input : node->inputs) {
            if (!graph.constants.contains(input)) wanted.insert(input);
        }
    }
    return wanted;
}

const Node* norm_after(const Graph& graph, const Node& layer) {
    const Node* next = sole_reader(graph, layer.outputs[0]);
    return next != nullptr && next->is<BatchNorm>() ? next : nullptr;
}

/// The layer's output, after its batch norm.
const std::string& end_of(const Graph& graph, const Node& layer) {
    const Node* norm = norm_after(graph, layer);
    return (norm != nullptr ? *norm : layer).outputs[0];
}

std::string offset_of(const Graph& graph, const Node& layer,
                      const std::map<std::string, int>& readings) {
    constexpr std::size_t bias = 2;
    constexpr std::size_t mean = 3;
    const Node* norm = norm_after(graph, layer);
    const std::string name = layer.inputs.size() > bias ? layer.inputs[bias]
                             : norm != nullptr          ? norm->inputs[mean]
                                                        : "";
    return !name.empty() && readings.at(name) == 1 ? name : "";
}

std::string shortcut_of(const Graph& graph, const Shapes& shapes, const Node& layer) {
    const std::string& end = end_of(graph, layer);
    const Node* sum = sole_reader(graph, end);
    if (sum == nullptr || sum->op != Operator{Binary{Binary::add}}) return {};
    const std::string& other = sum->inputs[sum->inputs[0] == end ? 1 : 0];
    return other != end && !graph.constants.contains(other) && shapes.at(other) == shapes.at(end)
               ? other
               : "";
}

std::vector<Turn> turns_of(const Graph& graph, const Shapes& shapes, const PruningPlan& plan) {
    const std::map<std::string, int> readings = count_readings(graph);
    std::vector<Turn> turns;
    for (std::size_t i = 0; i < plan.layers.size(); ++i) {
        if (plan.layers[i].borrows) continue;
        Turn& turn = turns.emplace_back(Turn{i});
        std::ranges::copy_if(graph.nodes, std::back_inserter(turn.users), [&](const Node& node) {
            return has_weights(node) && weight_name(node) == plan.layers[i].weight;
        });
        if (turn.users.size() > 1) continue;
        turn.offset = offset_of(graph, turn.users[0], readings);
        turn.shortcut = shortcut_of(graph, shapes, turn.users[0]);
    }
    return turns;
}

/// Of two layers whose outputs are added, the one with the larger filters can mend more of the
/// other's error, and so goes second.
void put_larger_filters_last(const Graph& graph, const PruningPlan& plan,
                             std::vector<Turn>& turns) {
    for (auto later = turns.begin(); later != turns.end(); ++later) {
        const auto earlier = std::find_if(turns.begin(), later, [&](const Turn& turn) {
            return !turn.shortcut.empty() && end_of(graph, turn.users[0]) == later->shortcut;
        });
        if (earlier != later &&
            plan.layers[earlier->layer].filter_size > plan.layers[later->layer].filter_size)
            std::rotate(earlier, earlier + 1, later + 1);
    }
}

/// For each activation that depends on any of the turns, the last of those.
std::map<std::string, std::size_t> last_turns(const Graph& graph, const std::vector<Turn>& turns) {
    std::map<std::string, std::size_t> last;
    for (std::size_t i = 0; i < turns.size(); ++i) {
        for (const Node& user : turns[i].users) last[user.outputs[0]] = i;
    }
    for (const Node& node : graph.nodes) {
        for (const std::string& input : node.inputs) {
            if (const auto found = last.find(input); found != last.end())
                last[node.outputs[0]] = std::max(last[node.outputs[0]], found->second);
        }
    }
    return last;
}

/// Fills in what `side` of each turn stores. A tensor changes until its turn in `last`.
void plan_stores(const Graph& graph, std::vector<Turn>& turns, Cut Turn::*side,
                 const std::map<std::string, std::size_t>& last) {
    Tensors computed;
    for (const Input& input : graph.inputs) computed.insert(input.name);
    for (std::size_t i = 0; i < turns.size(); ++i) {
        Cut& cut = turns[i].*side;
        for (const std::string& name : needed_for(graph, {cut.wanted.begin(), cut.wanted.end()})) {
            if (!last.contains(name) || last.at(name) < i) computed.insert(name);
        }
        Tensors later;
        for (std::size_t j = i + 1; j < turns.size(); ++j)
            later.insert((turns[j].*side).wanted.begin(), (turns[j].*side).wanted.end());
        std::ranges::set_intersection(needed_for(graph, later, computed), computed,
                                      std::back_inserter(cut.stored));
    }
}

/// None, if any is too large to be mended.
std::vector<bool> readers_of_bundles(const PruningPlan& plan) {
    std::set<std::string> read;
    for (const Family& family : plan.families) {
        for (const Bundle& bundle : family.bundles) {
            for (const WeightSlice& column : bundle.columns) {
                const PlannedLayer& layer = plan.layers[column.layer];
                if (layer.filter_size > largest_filter_to_mend)
                    return std::vector<bool>(plan.layers.size());
                read.insert(layer.weight);
            }
        }
    }
    std::vector<bool> readers;
    readers.reserve(plan.layers.size());
    for (const PlannedLayer& layer : plan.layers) readers.push_back(read.contains(layer.weight));
    return readers;
}

/// Enough to settle each weight, and many more where that is cheap.
std::int64_t patches_wanted(std::int64_t filter_size) {
    return std::max<std::int64_t>(40 * filter_size, 32768);
}

/// Neighbouring patches are much alike, so no more than half of a sample's are counted on.
void plan_batches(const PruningPlan& plan, const Sampling& sampling, double effort, Route& route) {
    const auto bytes_of_batch = [&](const Turn& turn) {
        std::int64_t values = 0;
        for (const Cut* cut : {&turn.source, &turn.model}) {
            for (const std::string& name : cut->stored)
                values += element_count(route.shapes.at(name));
        }
        return values * float_bytes;
    };
    std::int64_t stored = 0;
    std::int64_t bytes_before = 0;
    for (Turn& turn : route.turns) {
        const Shape& output = route.shapes.at(turn.users[0].outputs[0]);
        const auto patches = static_cast<std::int64_t>(
            effort * static_cast<double>(patches_wanted(plan.layers[turn.layer].filter_size)));
        turn.batches = std::clamp(divide_up(2 * patches, output[0] * plane_size(output)),
                                  divide_up(sampling.batches, 8), sampling.batches);
        const std::int64_t bytes = bytes_of_batch(turn);
        stored =
            bytes == 0 ? 0 : std::min(std::max(stored, turn.batches), most_stored_bytes / bytes);
        turn.stored_batches = stored;
        turn.batches = std::max(turn.batches, stored);
        turn.places = divide_up(patches, turn.batches * output[0]);
        route.stored_bytes = std::max(route.stored_bytes, bytes_before + stored * bytes);
        bytes_before = stored * bytes;
    }
}

}  // namespace

Route plan_route(const Graph& graph, const std::vector<Shape>& inputs, const PruningPlan& plan,
                 const Sampling& sampling) {
    Route route{infer_shapes(graph, inputs)};
    std::vector<Turn>& turns = route.turns = turns_of(graph, route.shapes, plan);
    put_larger_filters_last(graph, plan, turns);
    std::vector<Turn> pruned = turns;
    std::erase_if(pruned, [&](const Turn& turn) {
        return !plan.layers[turn.layer].pruned() || plan.settings.target == 0;
    });
    std::erase_if(turns, [&, changed = last_turns(graph, pruned)](const Turn& turn) {
        const PlannedLayer& layer = plan.layers[turn.layer];
        return !changed.contains(turn.users[0].outputs[0]) ||
               (!layer.pruned() && layer.filter_size > largest_filter_to_mend);
    });

    const std::map<std::string, std::size_t> last = last_turns(graph, turns);
    for (std::size_t i = 0; i < turns.size(); ++i) {
        Turn& turn = turns[i];
        if (!last.contains(turn.shortcut) || last.at(turn.shortcut) >= i) turn.shortcut.clear();
        for (const Node& user : turn.users) {
            turn.source.wanted.push_back(user.outputs[0]);
            turn.model.wanted.push_back(user.inputs[0]);
        }
        if (turn.shortcut.empty()) continue;
        turn.source.wanted.push_back(turn.shortcut);
        turn.model.wanted.push_back(turn.shortcut);
    }
    plan_stores(graph, turns, &Turn::source, {});
    plan_stores(graph, turns, &Turn::model, last);
    plan_batches(plan, sampling, 1, route);
    return route;
}

std::vector<bool> layers_to_survey(const PruningPlan& plan) {
    if (plan.removes_filters()) return readers_of_bundles(plan);
    std::vector<bool> chosen;
    chosen.reserve(plan.layers.size());
    for (const PlannedLayer& layer : plan.layers) {
        chosen.push_back(plan.settings.scope == Scope::global && plan.settings.target > 0 &&
                         layer.pruned() && !layer.own_target);
    }
    if (std::ranges::count(chosen, true) == 1) chosen.assign(chosen.size(), false);
    return chosen;
}

Route plan_survey_route(const Graph& graph, const std::vector<Shape>& inputs,
                        const PruningPlan& plan, const std::vector<bool>& chosen,
                        Sampling sampling) {
    constexpr std::int64_t one_in = 8;
    constexpr std::int64_t least_samples = 256;
    Route route{infer_shapes(graph, inputs)};
    route.turns = turns_of(graph, route.shapes, plan);
    std::erase_if(route.turns, [&](const Turn& turn) { return !chosen[turn.layer]; });
    for (Turn& turn : route.turns) {
        turn.shortcut.clear();
        for (const Node& user : turn.users)
            turn.source.wanted.insert(turn.source.wanted.end(), {user.inputs[0], user.outputs[0]});
    }
    plan_stores(graph, route.turns, &Turn::source, {});
    sampling.batches = std::min(sampling.batches, std::max(divide_up(sampling.batches, one_in),
                                                           least_samples / sampling.batch));
    plan_batches(plan, sampling, 0.25, route);
    return route;
}

std::int64_t refit_iterations(const Graph& graph) {
    return std::max<std::int64_t>(1, std::ranges::count_if(graph.nodes, [&](const Node& node) {
                                      return has_learnt_weights(graph, node) &&
                                             !borrows_weight(graph, node);
                                  }));
}

Graph part_of(const Graph& graph, const Shapes& shapes, const std::vector<std::string>& given,
              const std::vector<std::string>& outputs) {
    Tensors starts(given.begin(), given.end());
    for (const Input& input : graph.inputs) starts.insert(input.name);
    const Tensors needed = needed_for(graph, {outputs.begin(), outputs.end()}, starts);
    Graph part{.outputs = outputs};
    for (const std::string& name : starts) {
        if (needed.contains(name)) part.inputs.push_back({name, shapes.at(name)});
    }
    for (const Node& node : graph.nodes) {
        if (!needed.contains(node.outputs[0]) || starts.contains(node.outputs[0])) continue;
        part.nodes.push_back(node);
        for (const std::string& input : node.inputs) {
            if (graph.constants.contains(input)) part.constants[input] = graph.constants.at(input);
        }
    }
    return part;
}

}  // namespace espalier
