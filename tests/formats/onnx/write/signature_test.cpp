// The sizes that a file declares, and those that it leaves free.
#include "graph/builder.h"
#include "tests/formats/onnx/protos.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

TEST(Declared, SizesAreFreeWhereTheNetworkAllows) {
    const ModelProto pooled = written(reference_network());
    EXPECT_EQ(pooled.ir_version(), 8);
    EXPECT_EQ(pooled.opset_import(0).version(), 17);
    EXPECT_EQ(declared(pooled.graph().input(0)), "batch,1,input_height,input_width,");
    EXPECT_EQ(declared(pooled.graph().output(0)), "batch,10,");

    GraphBuilder net({1, 3, 8, 8}, 1);
    net.add("pool", MaxPool{uniform_window(2, 8, 8)});
    EXPECT_EQ(declared(written(net.finish()).graph().output(0)), "batch,3,,,");
    EXPECT_EQ(declared(written(net.linear("linear", 2).finish()).graph().input(0)), "batch,3,8,8,");
}

TEST(Declared, AChannelsLastInputHasAFreeHeightAndWidth) {
    GraphBuilder net({1, 8, 8, 3}, 1);
    net.add("first", Transpose{{0, 3, 1, 2}}).conv("conv", 2, {uniform_window(2, 3)});
    EXPECT_EQ(declared(written(net.finish()).graph().input(0)),
              "batch,input_height,input_width,3,");
}

TEST(Declared, ASizeFixedByAnotherToolBeatsTheRecordedOne) {
    ModelProto model = written(reference_network());
    auto& type = *model.mutable_graph()->mutable_input(0)->mutable_type()->mutable_tensor_type();
    type.mutable_shape()->mutable_dim(2)->set_dim_value(40);
    EXPECT_THAT(load(model).inputs[0].shape, ElementsAre(1, 1, 40, free_size));
}

}  // namespace
}  // namespace espalier
