#include "pipeline/model/model_pixels.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "graph/ports.h"

namespace espalier {

std::optional<Normalization> plain_pixels(const Graph& graph) {
    if (graph.inputs.empty()) return std::nullopt;
    const PortType type = port_type(graph, graph.inputs[0].name);
    if (!type.is_plain_bytes()) return std::nullopt;
    return Normalization{.scale = 1, .mean = {type.element == PortType::int8 ? 128.0 : 0.0}};
}

Normalization normalization_for(const Graph& graph, const DataSettings& data) {
    const Normalization& given = data.normalization;
    std::optional<Normalization> plain = plain_pixels(graph);
    if (!plain) return given;
    plain->channels = given.channels;
    // An array may hold signed bytes already.
    if (data.format == DataFormat::npy) plain->mean = {0};
    if (given == Normalization{.channels = given.channels}) return *plain;
    const auto keeps_steps = [&](double spread) {
        return std::abs(given.scale / spread - 1) < 1e-3;
    };
    if (std::ranges::all_of(given.std, keeps_steps)) return given;
    throw InputError(
        "the model's input '{}' takes bytes, and the model normalises them itself\n"
        "  remove data.scale, data.mean and data.std, or set them to null",
        graph.inputs[0].name);
}

}  // namespace espalier
