// The parts of a file that are not plain nodes: tensors in each encoding, and expansions.
#pragma once

#include <onnx/onnx_pb.h>

#include <set>

#include "formats/encoding.h"
#include "formats/onnx/nodes.h"
#include "formats/onnx/tag.h"
#include "graph/graph.h"

namespace espalier::onnx_format {

/// Keeps expansions small: their tensors get short names, and they share equal literals.
class PartWriter {
public:
    using Element = onnx::TensorProto::DataType;

    /// The names that it makes up avoid those in `graph`. `signed_bytes` is as in OnnxOptions.
    PartWriter(const Graph& graph, std::int64_t opset, bool signed_bytes = false);

    std::int64_t opset() const { return opset_; }

    /// Falls back on the dense encoding where `encoding` would take no fewer bytes.
    void add_constant(onnx::GraphProto& file, const std::string& name, const Tensor& tensor,
                      Encoding encoding, Element type = onnx::TensorProto::FLOAT);

    /// Makes `name` a DequantizeLinear of `levels`, which are bytes for a weight and int32 for a
    /// bias. `scales` are one, or one for each index on `axis`.
    void add_quantized(onnx::GraphProto& file, const std::string& name, const Tensor& levels,
                       const std::vector<float>& scales, std::int64_t axis, Encoding encoding);

    /// Takes that of a `ByteGrid`, and returns the tensor's name. None is shared, since ONNX
    /// Runtime rewrites each for its own layer.
    std::string activation_zero_point(onnx::GraphProto& file, int zero_point);

    /// Returns the last node, which has the tag and makes `output`.
    onnx::NodeProto& add_expansion(onnx::GraphProto& file, const Tag& tag,
                                   const std::vector<std::string>& arguments,
                                   const std::string& output);

    /// A node that is no layer. It has no name, and one output with a new name.
    onnx::NodeProto& add_step(onnx::GraphProto& file, std::string_view type,
                              const std::vector<std::string>& inputs);

    // An operator's settings, where ONNX takes them as inputs. Each returns the tensor's name.
    std::string literal_name(onnx::GraphProto& file, const Literal& literal);
    std::string add_floats(onnx::GraphProto& file, const Tensor& tensor);
    std::string add_unnamed(onnx::GraphProto& file, const Tensor& tensor, Element type);

    /// For a tensor.
    std::string new_name();

private:
    /// What must be put back when an encoding is tried and dropped.
    struct Issued {
        std::int64_t names = 0;
        std::map<Literal, std::string> literals;
    };

    /// Adds nothing, and returns false, where `encoding` would take no fewer bytes than dense.
    bool add_encoded(onnx::GraphProto& file, const std::string& name, const Tensor& tensor,
                     Encoding encoding, Element type);
    /// Returns the name of its zero points, which have `scales_shape`.
    std::string add_weight_bytes(onnx::GraphProto& file, const std::string& name,
                                 const Tensor& levels, const Shape& scales_shape, std::int64_t axis,
                                 Encoding encoding);
    void add_packed(onnx::GraphProto& file, const std::string& name, const Tensor& tensor,
                    Element type);

    std::int64_t opset_;
    bool signed_bytes_;
    std::set<std::string> taken_;
    Issued issued_;
};

}  // namespace espalier::onnx_format
