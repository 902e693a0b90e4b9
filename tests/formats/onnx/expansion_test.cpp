// Medians and packed weights as standard operators, and what becomes of them once changed.
#include <algorithm>
#include <functional>

#include "graph/builder.h"
#include "graph/reference/reference.h"
#include "tests/formats/onnx/protos.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

Graph one_median() {
    return GraphBuilder({1, 2, 9, 9}, 1)
        .add("median", MedianPool{uniform_window(2, 3, 2, 1)})
        .finish();
}

TEST(Expansion, A3x3MedianSortsEachColumnOnce) {
    const ModelProto model = written(one_median());
    const auto compares = std::ranges::count_if(model.graph().node(), [](const NodeProto& node) {
        return node.op_type() == "Min" || node.op_type() == "Max";
    });
    // 6 sort a column; 2 find the largest minimum, 2 the smallest maximum, and 4 each middle of 3.
    EXPECT_EQ(compares, 6 + 2 + 2 + 4 + 4);
}

TEST(Expansion, SurvivesRenamingAndReordering) {
    ModelProto model = written(one_median());
    const auto rename = [](std::string& name) { name += name.starts_with('_') ? "/renamed" : ""; };
    for (NodeProto& node : *model.mutable_graph()->mutable_node()) {
        std::ranges::for_each(*node.mutable_input(), rename);
        std::ranges::for_each(*node.mutable_output(), rename);
    }
    for (TensorProto& tensor : *model.mutable_graph()->mutable_initializer()) {
        rename(*tensor.mutable_name());
    }
    model.mutable_graph()->mutable_node()->SwapElements(1, 2);
    EXPECT_TRUE(load(model) == one_median());
}

void retag(ModelProto& model, const std::string& from, const std::string& to) {
    std::string& tag = *model.mutable_graph()->mutable_node()->rbegin()->mutable_doc_string();
    tag.replace(tag.find(from), from.size(), to);
}

TEST(Expansion, IsNotCollapsedOnceChanged) {
    const std::vector<std::function<void(ModelProto&)>> changes{
        [](ModelProto& m) { first_node(m, "Min").set_op_type("Max"); },
        [](ModelProto& m) { first_node(m, "Min").set_input(0, first_node(m, "Min").input(1)); },
        [](ModelProto& m) { first_node(m, "Min").add_input(first_node(m, "Min").input(1)); },
        [](ModelProto& m) { first_node(m, "Pad").mutable_attribute(0)->set_s("reflect"); },
        [](ModelProto& m) { initializer(m, first_node(m, "Pad").input(1)).set_int64_data(2, 0); },
        [](ModelProto& m) {
            m.mutable_graph()->add_output()->set_name(first_node(m, "Min").output(0));
        },
        [](ModelProto& m) { retag(m, "stride=2,2", "stride=2,1"); },
        [](ModelProto& m) { retag(m, "stride=2,2", "stride=2"); },
        [](ModelProto& m) { retag(m, "kernel=3,3", "kernel=3,999999"); },
        [](ModelProto& m) { retag(m, "replicate", "zero"); }};
    for (std::size_t i = 0; i < changes.size(); ++i) {
        ModelProto model = written(one_median());
        changes[i](model);
        EXPECT_TRUE(std::ranges::none_of(load(model).nodes, &Node::is<MedianPool>)) << i;
    }
}

TEST(Expansion, OfALaterVersionIsReadAsItsNodesOrAsksForANewerRelease) {
    ModelProto model = written(one_median());
    retag(model, "/1", "/2");
    Random random(1);
    const Tensor input = noise({1, 2, 9, 9}, random);
    EXPECT_EQ(run_reference(load(model), {input}), run_reference(one_median(), {input}));
    first_node(model, "Min").set_domain("com.vendor");
    EXPECT_THAT(refusal(model), HasSubstr("version 2, which needs a newer Espalier"));
}

TEST(Expansion, APackedWeightMustMatchItsMask) {
    Graph graph = GraphBuilder({1, 30}, 1).linear("linear", 10).finish();
    graph.constants.at("linear.weight") = filled({10, 30}, 0);
    ModelProto model = written(graph, Encoding::packed);
    TensorProto& mask = initializer(model, first_node(model, "Cast").input(0));
    mask.mutable_raw_data()->front() = 3;
    EXPECT_THAT(refusal(model),
                HasSubstr("'linear.weight': it has 1 values, and its mask needs 3"));
    mask.mutable_raw_data()->pop_back();
    mask.set_dims(0, 37);
    EXPECT_THAT(refusal(model), HasSubstr("its mask has 37 bytes, and shape 10x30 needs 38"));
    first_node(model, "Mul").set_op_type("Add");
    EXPECT_THAT(refusal(model), HasSubstr("makes 'linear.weight' is not recognised"));
}

}  // namespace
}  // namespace espalier
