// What a board's runtime can read, and which layers of a model it cannot.
#pragma once

#include <optional>

#include "formats/encoding.h"
#include "graph/graph.h"

namespace espalier {

enum class ModelFormat { onnx, caffe };
inline constexpr Names<ModelFormat, 2> model_format_names{{"onnx", "caffe"}};

/// Limits on an operator's attributes.
enum class Rule {
    zero_padding,
    unit_slice_steps,
    two_spatial_axes,
    equal_strides,
    undilated_pools
};
inline constexpr Names<Rule, 5> rule_names{
    {"zero_padding", "unit_slice_steps", "two_spatial_axes", "equal_strides", "undilated_pools"}};

/// Export spells every operator alike from this opset on.
inline constexpr std::int64_t oldest_written_opset = 13;

struct Restrictions {
    ModelFormat format = ModelFormat::onnx;
    /// The first is the default.
    std::vector<Encoding> encodings{Encoding::sparse, Encoding::dense, Encoding::packed};
    /// The newest.
    std::optional<std::int64_t> opset;
    /// No size may be free, the batch included.
    bool fixed_shape = false;
    /// ONNX operators.
    std::vector<std::string> without;
    std::vector<Rule> rules;
};

/// "layer 'NAME': WHY" for each layer that cannot go. A median is judged by the operators that it
/// is written as.
std::vector<std::string> obstacles_to(const Restrictions& restrictions, const Graph& graph);

/// Throws InputError if there are any.
void refuse_obstacles(const Restrictions& restrictions, const Graph& graph);

}  // namespace espalier
