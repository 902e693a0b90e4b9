// A file's constants by name, however they are stored. Each is decoded only when a node reads it.
// Those that folding makes join them.
#pragma once

#include <onnx/onnx_pb.h>

#include <deque>
#include <filesystem>
#include <map>
#include <variant>

#include "formats/onnx/expansion.h"
#include "formats/onnx/nodes.h"
#include "formats/onnx/read/numbers.h"
#include "formats/onnx/tensors.h"

namespace espalier::onnx_format {

/// Errors are InputError, and name the tensor.
class Constants {
public:
    /// Finds the initializers, dense and sparse, and the Constant nodes. `file` must outlive this.
    Constants(const onnx::GraphProto& file, std::filesystem::path folder);

    void add(const std::string& name, Tensor tensor);
    void add(const std::string& name, Numbers numbers);
    void add_alias(const std::string& alias, const std::string& name);
    void add_packed(const std::string& name, const Shape& shape, const std::string& mask,
                    const std::string& values);

    bool contains(const std::string& name) const { return sources_.contains(name); }
    /// Whether it is float32, and does not come from shape arithmetic.
    bool holds_floats(const std::string& name) const;
    /// Whether it does come from there, and so must be read as `numbers`.
    bool is_worked_out(const std::string& name) const;
    Shape shape(const std::string& name) const;
    /// Whether it is stored as a plain tensor of that type.
    bool has_type(const std::string& name, onnx::TensorProto::DataType type) const;
    bool equals(const std::string& name, const Literal& literal) const;

    /// Each call makes a copy, which counts towards the limit on weights.
    Tensor floats(const std::string& name, Decoder decoder = decode_floats);
    /// A list, such as a shape or some axes.
    Shape integers(const std::string& name);
    Numbers numbers(const std::string& name);
    Numbers numbers(const onnx::TensorProto& tensor);

    void spend_on_folding(std::int64_t operations);

private:
    struct Packed {
        Shape shape;
        const onnx::TensorProto* mask;
        const onnx::TensorProto* values;
    };
    using Source = std::variant<const onnx::TensorProto*, const onnx::SparseTensorProto*, Packed,
                                const Tensor*, const Numbers*>;

    void insert(const std::string& name, const Source& source);
    Source value_of(const onnx::NodeProto& constant);
    /// Null unless `name` is stored as a plain tensor.
    const onnx::TensorProto* dense(const std::string& name) const;
    void spend_on_numbers(const Shape& shape);

    std::filesystem::path folder_;
    std::map<std::string, Source> sources_;
    /// Tensors for the Constant nodes that hold bare numbers.
    std::deque<onnx::TensorProto> made_;
    std::deque<Tensor> folded_;
    std::deque<Numbers> worked_out_;
    std::int64_t weights_ = 0;
    std::int64_t numbers_ = 0;
    std::int64_t operations_ = 0;
};

}  // namespace espalier::onnx_format
