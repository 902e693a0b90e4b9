#include "export/int8/observations.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"
#include "export/int8/rounded_tensors.h"
#include "graph/quantization.h"

namespace espalier {
namespace {

/// For each layer. Some 50 for each value in a block, so chance moves a covariance little.
constexpr std::int64_t patches_wanted = 8192;

void widen(std::vector<Bounds>& ranges, const Shape& shape, std::span<const float> values) {
    ranges.resize(shape[1], {0, 0});
    const std::size_t plane = element_count(shape) / (shape[0] * shape[1]);
    for (std::size_t first = 0; first < values.size(); first += plane) {
        const auto [least, most] =
            std::ranges::minmax(values.subspan(first, std::min(plane, values.size() - first)));
        Bounds& range = ranges[first / plane % ranges.size()];
        range = hull_of(range, {least, most});
    }
}

std::map<std::string, std::string> partners_before_relus(const Graph& graph) {
    std::map<std::string, std::string> partners;
    for (const Node& node : graph.nodes) {
        if (node.op != Operator{Binary{Binary::add}} ||
            inputs_with(graph, node, Role::activation).size() != 2)
            continue;
        const Node* next = sole_reader(graph, node.outputs[0]);
        const auto clamp = next != nullptr ? clamp_of(*next) : std::nullopt;
        for (std::size_t i = 0; i < 2 && clamp && clamp->low == 0; ++i) {
            if (sole_reader(graph, node.inputs[i]) == &node)
                partners[node.inputs[i]] = node.inputs[1 - i];
        }
    }
    return partners;
}

/// A term need only go low enough to cancel its partner, since the ReLU cuts off the rest.
std::vector<float> as_far_as_needed(std::span<const float> term, const Tensor& partner) {
    std::vector<float> needed(term.size());
    std::ranges::transform(term, partner.values, needed.begin(), [](float own, float other) {
        return std::max(own, std::min(-other, 0.0F));
    });
    return needed;
}

}  // namespace

Observations::Observations(const Graph& graph, std::int64_t samples)
    : places_a_sample_(divide_up(patches_wanted, samples)) {
    const RoundedTensors rounded = rounded_tensors(graph);
    for (const auto& entry : rounded.sources) histograms_.try_emplace(entry.second);
    partners_ = partners_before_relus(graph);
    std::erase_if(partners_, [&](const auto& entry) { return !histograms_.contains(entry.first); });
    for (const std::string& tensor : rounded.last) ranges_.try_emplace(tensor);
    for (const Node& node : graph.nodes) {
        if (!has_learnt_weights(graph, node) || !rounded.sources.contains(node.inputs[0])) continue;
        patches_[node.inputs[0]].try_emplace(node.name, node,
                                             graph.constants.at(weight_name(node)).shape);
    }
}

std::vector<std::string> Observations::tensors() const {
    std::set<std::string> names;
    for (const auto& entry : histograms_) names.insert(entry.first);
    for (const auto& entry : partners_) names.insert(entry.second);
    for (const auto& entry : ranges_) names.insert(entry.first);
    for (const auto& entry : patches_) names.insert(entry.first);
    return {names.begin(), names.end()};
}

void Observations::add(std::span<const Tensor> batches, std::int64_t samples, std::int64_t size) {
    const std::vector<std::string> names = tensors();
    const auto batch_of = [&](const std::string& tensor) -> const Tensor& {
        return batches[std::ranges::lower_bound(names, tensor) - names.begin()];
    };
    const auto values_of = [&](const std::string& tensor) {
        const std::vector<float>& all = batch_of(tensor).values;
        return std::span(all).first(all.size() / size * samples);
    };
    for (const std::string& tensor : names) {
        if (!std::ranges::all_of(values_of(tensor),
                                 [](float value) { return std::isfinite(value); }))
            throw InputError("tensor '{}': it is not finite on the calibration data", tensor);
    }
    for (auto& [tensor, histogram] : histograms_) {
        const auto partner = partners_.find(tensor);
        if (partner != partners_.end() &&
            batch_of(partner->second).shape == batch_of(tensor).shape) {
            histogram.add(as_far_as_needed(values_of(tensor), batch_of(partner->second)));
        } else {
            histogram.add(values_of(tensor));
        }
    }
    for (auto& [tensor, ranges] : ranges_) widen(ranges, batch_of(tensor).shape, values_of(tensor));
    for (auto& [tensor, layers] : patches_) {
        const Tensor& batch = batch_of(tensor);
        for (auto& layer : layers)
            layer.second.add(batch, batch.shape[0] * samples / size, places_a_sample_);
    }
}

}  // namespace espalier
