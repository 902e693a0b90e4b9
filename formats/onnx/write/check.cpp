// The ONNX library's own opinion of a file. Its checker is slow to compile, so it is kept here.
#include <onnx/checker.h>
#include <onnx/shape_inference/implementation.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "formats/onnx.h"
#include "formats/onnx/nodes.h"

namespace espalier {
namespace {

/// AveragePool gained `dilations` in opset 19, after libonnx 1.12. MaxPool has the same window and
/// the same output shape, and so stands in for it.
void replace_dilated_averages(onnx::ModelProto& model) {
    for (onnx::NodeProto& node : *model.mutable_graph()->mutable_node()) {
        if (node.op_type() != "AveragePool") continue;
        onnx::NodeProto stand_in = node;
        stand_in.set_op_type("MaxPool");
        stand_in.clear_attribute();
        bool dilated = false;
        for (const onnx::AttributeProto& attribute : node.attribute()) {
            dilated = dilated || attribute.name() == "dilations";
            if (attribute.name() != "count_include_pad") *stand_in.add_attribute() = attribute;
        }
        if (dilated) node = stand_in;
    }
}

/// From opset 18, also after libonnx 1.12, ReduceMean and ReduceMax take their axes as an input.
void make_axes_attributes(onnx::ModelProto& model) {
    const auto& initializers = model.graph().initializer();
    for (onnx::NodeProto& node : *model.mutable_graph()->mutable_node()) {
        if (!onnx_format::is_among(node, {"ReduceMean", "ReduceMax"}) || node.input_size() != 2)
            continue;
        const auto axes = std::ranges::find(initializers, node.input(1), &onnx::TensorProto::name);
        if (axes == initializers.end()) continue;
        onnx_format::add_attribute(node, "axes",
                                   Shape(axes->int64_data().begin(), axes->int64_data().end()));
        node.mutable_input()->RemoveLast();
    }
}

}  // namespace

void check_onnx(std::string_view bytes) {
    onnx::ModelProto model;
    if (bytes.size() > max_file_bytes ||
        !model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
        throw CheckFailure("ONNX's checker cannot parse the model");
    }
    if (model.opset_import_size() > 0 && model.opset_import(0).version() >= 18) {
        replace_dilated_averages(model);
        make_axes_attributes(model);
    }
    try {
        onnx::checker::check_model(model);
        const onnx::ShapeInferenceOptions strict(/*check_type_val=*/true, /*strict_mode_val=*/1);
        onnx::shape_inference::InferShapes(model, onnx::OpSchemaRegistry::Instance(), strict);
    } catch (const std::runtime_error& error) {
        throw CheckFailure("ONNX's checker refuses the model\n  {}", error.what());
    }
}

}  // namespace espalier
