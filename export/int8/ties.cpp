#include "export/int8/ties.h"

#include <algorithm>
#include <cmath>

namespace espalier {
namespace {

/// The odd number below is then under 2% less. A larger n would leave less room round a tie.
constexpr double least_denominator = 128;

double odd_at_most(double value) {
    return 2 * std::floor((value - 1) / 2) + 1;
}

bool joins(const Node& node) {
    return node.is<Concat>() || node.op == Operator{Binary{Binary::add}} ||
           node.op == Operator{Binary{Binary::sub}};
}

}  // namespace

float tie_free_weight_scale(float least, float input_scale, float output_scale) {
    const double factor = static_cast<double>(least) * input_scale / output_scale;
    const double numerator = std::ceil(factor * least_denominator);
    const double chosen = numerator / odd_at_most(numerator / factor);
    return std::max(least, static_cast<float>(chosen * output_scale / input_scale));
}

void make_joins_tie_free(const Graph& graph, const std::map<std::string, std::string>& sources,
                         Grids& grids) {
    std::set<std::string> joined;
    float finest = std::numeric_limits<float>::max();
    const auto add = [&](const std::string& tensor) {
        if (!sources.contains(tensor)) return;
        joined.insert(sources.at(tensor));
        finest = std::min(finest, grids.at(tensor).scale);
    };
    for (const Node& node : graph.nodes) {
        if (!joins(node) || !sources.contains(node.outputs[0])) continue;
        std::ranges::for_each(node.inputs, add);
        add(node.outputs[0]);
    }
    // A power of two, so that each multiple is an exact float.
    const double unit = std::exp2(std::floor(std::log2(finest / least_denominator)));
    for (const auto& [tensor, source] : sources) {
        float& scale = grids.at(tensor).scale;
        if (joined.contains(source)) scale = static_cast<float>(odd_at_most(scale / unit) * unit);
    }
}

}  // namespace espalier
