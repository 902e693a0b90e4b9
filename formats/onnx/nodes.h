// Small steps on the nodes of a file, which reading and writing share.
#pragma once

#include <onnx/onnx_pb.h>

#include <functional>
#include <optional>
#include <set>

#include "graph/tensor/tensor.h"

namespace espalier::onnx_format {

/// Whether the node is the standard operator `type`, and not one of that name from another domain.
bool is_standard(const onnx::NodeProto& node, std::string_view type);

bool is_among(const onnx::NodeProto& node, std::initializer_list<std::string_view> types);

/// That of the standard operators.
std::optional<std::int64_t> opset_of(const onnx::ModelProto& model);

onnx::NodeProto make_node(std::string_view type, const std::vector<std::string>& inputs,
                          const std::string& output);

onnx::AttributeProto& new_attribute(onnx::NodeProto& node, std::string_view name,
                                    onnx::AttributeProto::AttributeType type);
void add_attribute(onnx::NodeProto& node, std::string_view name, std::int64_t value);
void add_attribute(onnx::NodeProto& node, std::string_view name, float value);
void add_attribute(onnx::NodeProto& node, std::string_view name, std::string_view value);
void add_attribute(onnx::NodeProto& node, std::string_view name, const Shape& values);

/// Null if it has none of that name.
const onnx::AttributeProto* find_attribute(const onnx::NodeProto& node, std::string_view name);

/// The tensors that the node reads, and those that the branches and loops inside it take from
/// outside.
std::vector<std::string> reads_of(const onnx::NodeProto& node);

/// Visits `graph`, and the branches and loops inside it.
void for_each_graph(onnx::GraphProto& graph, const std::function<void(onnx::GraphProto&)>& visit);

/// Visits each place where `graph`'s nodes and initializers, or anything inside those nodes, name a
/// tensor. Its own inputs and outputs are left out.
void for_each_name(onnx::GraphProto& graph, const std::function<void(std::string&)>& visit);

/// Names for new tensors, which differ from all of a file's.
class FreshNames {
public:
    explicit FreshNames(onnx::GraphProto& file);

    /// `wanted`, perhaps with a number.
    std::string like(const std::string& wanted);

private:
    std::set<std::string> taken_;
};

void keep_nodes(onnx::GraphProto& file, const std::function<bool(const onnx::NodeProto&)>& stays);

}  // namespace espalier::onnx_format
