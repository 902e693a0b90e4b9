#include "export/int8/observations.h"

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"
#include "export/int8/rounded_tensors.h"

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

}  // namespace

Observations::Observations(const Graph& graph, std::int64_t samples)
    : places_a_sample_(divide_up(patches_wanted, samples)) {
    const RoundedTensors rounded = rounded_tensors(graph);
    for (const auto& entry : rounded.sources) histograms_.try_emplace(entry.second);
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
    for (const auto& entry : ranges_) names.insert(entry.first);
    for (const auto& entry : patches_) names.insert(entry.first);
    return {names.begin(), names.end()};
}

void Observations::add(const std::string& tensor, const Tensor& batch, std::int64_t count) {
    const auto values = std::span(batch.values).first(count);
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); }))
        throw InputError("tensor '{}': it is not finite on the calibration data", tensor);
    if (const auto found = histograms_.find(tensor); found != histograms_.end())
        found->second.add(values);
    if (const auto found = ranges_.find(tensor); found != ranges_.end())
        widen(found->second, batch.shape, values);
    if (const auto found = patches_.find(tensor); found != patches_.end()) {
        const std::int64_t samples = count / (std::ssize(batch.values) / batch.shape[0]);
        for (auto& layer : found->second) layer.second.add(batch, samples, places_a_sample_);
    }
}

}  // namespace espalier
