#include "graph/ports.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/error.h"

namespace espalier {

float PortType::value_of(float stored) const {
    return scale ? (stored - static_cast<float>(zero_point)) * *scale : stored;
}

float PortType::stored_for(float value) const {
    if (!scale) return value;
    const float lowest = element == int8 ? -128 : 0;
    const float level = std::nearbyint(value / *scale) + static_cast<float>(zero_point);
    return std::isnan(level) ? lowest : std::clamp(level, lowest, lowest + 255);
}

PortType port_type(const Graph& graph, const std::string& name) {
    const auto entry = graph.metadata.find(std::string(port_type_key) + name);
    if (entry == graph.metadata.end()) return {};
    return at_place("metadata " + entry->first, [&] {
        std::string_view rest = entry->second;
        const std::string_view element = rest.substr(0, rest.find(' '));
        PortType type{PortType::names.parse(std::string(element))};
        rest.remove_prefix(element.size());
        const auto take = [&](auto& number) {
            rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
            const auto [end, error] =
                std::from_chars(rest.data(), rest.data() + rest.size(), number);
            rest.remove_prefix(end - rest.data());
            return error == std::errc{};
        };
        if (!rest.empty() && !(take(type.scale.emplace()) && take(type.zero_point) &&
                               *type.scale > 0 && std::isfinite(*type.scale)))
            throw InputError("its type must be followed by a scale and a zero point, or nothing");
        return type;
    });
}

void set_port_type(std::map<std::string, std::string>& metadata, const std::string& name,
                   const PortType& type) {
    std::string& text = metadata[std::string(port_type_key) + name] =
        PortType::names.of(type.element);
    if (type.scale) text += fmt::format(" {} {}", *type.scale, type.zero_point);
}

void drop_tail(Graph& graph) {
    graph.tail.reset();
    graph.metadata.erase(tail_batch_key);
    std::erase_if(graph.metadata, [&](const auto& entry) {
        if (!entry.first.starts_with(port_type_key)) return false;
        const std::string name = entry.first.substr(port_type_key.size());
        return !is_output(graph, name) && std::ranges::count(graph.inputs, name, &Input::name) == 0;
    });
}

std::string describe_tail(const Graph& graph) {
    return fmt::format(
        "the model ends in a tail that selects ({}), which Espalier does not run\n"
        "  what is run, timed and packed ends at '{}'; an ONNX export has the tail again, and "
        "gives '{}'",
        fmt::join(graph.tail->selectors, ", "), fmt::join(graph.outputs, "', '"),
        fmt::join(graph.tail->outputs, "', '"));
}

}  // namespace espalier
