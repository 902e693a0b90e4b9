// The ONNX library's own check of a file.
#include "tests/formats/onnx/protos.h"

namespace espalier {
namespace {

TEST(Checker, FindsUnknownOperatorsAndWrongShapes) {
    const auto complaint = [](const std::string& graph) {
        ModelProto model = model_of(graph);
        model.set_ir_version(8);
        model.mutable_opset_import(0)->set_version(17);
        return error_of<CheckFailure>([&] { check_onnx(model.SerializeAsString()); });
    };
    EXPECT_THAT(complaint("(float[2] x) => (float[2] y) { y = Median(x) }"), HasSubstr("Median"));
    EXPECT_THAT(complaint("(float[2] x) => (float[3] y) { y = Relu(x) }"), HasSubstr("differ"));
}

}  // namespace
}  // namespace espalier
