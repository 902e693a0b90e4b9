// The parts of a file that are not plain nodes: tensors in each encoding, and expansions.
#pragma once

#include <onnx/onnx_pb.h>

#include <set>

#include "formats/encoding.h"
#include "formats/onnx/tag.h"
#include "graph/graph.h"

namespace espalier::onnx_format {

void add_attribute(onnx::NodeProto& node, std::string_view name, std::int64_t value);
void add_attribute(onnx::NodeProto& node, std::string_view name, float value);
void add_attribute(onnx::NodeProto& node, std::string_view name, std::string_view value);
void add_attribute(onnx::NodeProto& node, std::string_view name, const Shape& values);

/// Keeps expansions small: their tensors get short names, and they share equal literals.
class PartWriter {
public:
    /// The names that it makes up avoid those in `graph`.
    explicit PartWriter(const Graph& graph);

    /// Falls back on the dense encoding where `encoding` would take no fewer bytes.
    void add_constant(onnx::GraphProto& file, const std::string& name, const Tensor& tensor,
                      Encoding encoding);

    /// Returns the last node, which has the tag and makes `output`.
    onnx::NodeProto& add_expansion(onnx::GraphProto& file, const Tag& tag,
                                   const std::vector<std::string>& arguments,
                                   const std::string& output);

private:
    /// What must be put back when an encoding is tried and dropped.
    struct Issued {
        std::int64_t names = 0;
        std::map<Literal, std::string> literals;
    };

    std::string new_name();
    std::string literal_name(onnx::GraphProto& file, const Literal& literal);
    void add_packed(onnx::GraphProto& file, const std::string& name, const Tensor& tensor);

    std::set<std::string> taken_;
    Issued issued_;
};

}  // namespace espalier::onnx_format
