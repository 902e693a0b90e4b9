// A file's constants by name, however they are stored. Each is decoded only when a node reads it.
#pragma once

#include <onnx/onnx_pb.h>

#include <deque>
#include <filesystem>
#include <map>
#include <variant>

#include "formats/onnx/expansion.h"

namespace espalier::onnx_format {

/// Whether the node is the standard operator `type`, and not one of that name from another domain.
bool is_standard(const onnx::NodeProto& node, std::string_view type);

/// Errors are InputError, and name the tensor.
class Constants {
public:
    /// Finds the initializers, dense and sparse, and the Constant nodes. `file` must outlive this.
    Constants(const onnx::GraphProto& file, std::filesystem::path folder);

    void add_alias(const std::string& alias, const std::string& name);
    void add_packed(const std::string& name, const Shape& shape, const std::string& mask,
                    const std::string& values);

    bool contains(const std::string& name) const { return sources_.contains(name); }
    bool equals(const std::string& name, const Literal& literal) const;

    /// Each call makes a copy, which counts towards the limit on weights.
    Tensor floats(const std::string& name);
    /// A short list, such as a shape or some axes.
    Shape integers(const std::string& name) const;

private:
    struct Packed {
        Shape shape;
        const onnx::TensorProto* mask;
        const onnx::TensorProto* values;
    };
    using Source = std::variant<const onnx::TensorProto*, const onnx::SparseTensorProto*, Packed>;

    void add(const std::string& name, const Source& source);
    Source value_of(const onnx::NodeProto& constant);
    /// Null unless `name` is stored as a plain tensor.
    const onnx::TensorProto* dense(const std::string& name) const;
    Shape spend(const Shape& shape);
    Tensor decode(const onnx::TensorProto* tensor);
    Tensor decode(const onnx::SparseTensorProto* sparse);
    Tensor decode(const Packed& packed);

    std::filesystem::path folder_;
    std::map<std::string, Source> sources_;
    /// Tensors for the Constant nodes that hold bare numbers.
    std::deque<onnx::TensorProto> made_;
    std::int64_t weights_ = 0;
};

}  // namespace espalier::onnx_format
