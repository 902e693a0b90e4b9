#include "formats/onnx/prepare/upgrade.h"

#include <onnx/version_converter/convert.h>

#include "base/error.h"
#include "formats/onnx.h"

namespace espalier::onnx_format {

void upgrade_opset(onnx::ModelProto& tail, const std::vector<std::string>& entering) {
    const std::int64_t own = tail.opset_import(0).version();
    const std::int64_t wanted = OnnxOptions{}.opset;
    if (own >= wanted) return;
    onnx::ModelProto whole = tail;
    whole.set_ir_version(onnx::IR_VERSION);
    for (const std::string& name : entering) {
        onnx::ValueInfoProto& input = *whole.mutable_graph()->add_input();
        input.set_name(name);
        input.mutable_type()->mutable_tensor_type()->set_elem_type(onnx::TensorProto::FLOAT);
    }
    try {
        whole = onnx::version_conversion::ConvertVersion(whole, static_cast<int>(wanted));
    } catch (const std::exception& error) {
        throw InputError(
            "its tail that selects is of opset {}, and cannot be converted to {}: {}\n"
            "  export the model at opset {}, or cut it before the tail with --outputs or "
            "model.outputs",
            own, wanted, error.what(), wanted);
    }
    tail.mutable_opset_import(0)->set_version(wanted);
    tail.mutable_graph()->mutable_node()->Swap(whole.mutable_graph()->mutable_node());
    tail.mutable_graph()->mutable_initializer()->Swap(whole.mutable_graph()->mutable_initializer());
}

}  // namespace espalier::onnx_format
