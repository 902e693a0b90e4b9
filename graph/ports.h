// How a model's file stores its inputs and outputs. Inside a graph they are always floats.
#pragma once

#include <optional>

#include "graph/graph.h"

namespace espalier {

struct PortType {
    enum Element { float32, float16, uint8, int8, int32 };
    static constexpr Names<Element, 5> names{{"float32", "float16", "uint8", "int8", "int32"}};

    Element element = float32;
    /// If it is set, a stored byte b stands for (b - zero_point) * scale, and otherwise for itself.
    std::optional<float> scale;
    int zero_point = 0;

    /// Whether it is an input of pixels, which the model normalises itself.
    bool is_plain_bytes() const { return !scale && (element == uint8 || element == int8); }

    float value_of(float stored) const;
    /// The inverse, before any rounding to a half.
    float stored_for(float value) const;

    bool operator==(const PortType&) const = default;
};

/// Types are kept in the metadata, under this and the port's name.
inline constexpr std::string_view port_type_key = "espalier.type:";

/// Of an input or an output, the tail's too. Throws InputError if the record is not valid.
PortType port_type(const Graph& graph, const std::string& name);

void set_port_type(std::map<std::string, std::string>& metadata, const std::string& name,
                   const PortType& type);

/// Drops the graph's tail, and the types of all but its present inputs and outputs.
void drop_tail(Graph& graph);

/// In the metadata if the tail is right only at the batch size of the graph's inputs.
inline constexpr const char* tail_batch_key = "espalier.tail_fixes_batch";

/// For people: what is left out, and where it goes back. The graph has a tail.
std::string describe_tail(const Graph& graph);

}  // namespace espalier
