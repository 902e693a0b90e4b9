#include "boards/host.h"

#include "graph/builder.h"
#include "graph/reference.h"
#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace espalier {
namespace {

Graph small_model() {
    return GraphBuilder({1, 7}, 1).linear("linear", 5).finish();
}

TEST(TestCase, SeesAFaultAtEitherEndOfABatch) {
    for (const std::int64_t batch : {1, 2, 9}) {
        const TestCase test = make_test_case(small_model(), {{batch, 7}});
        const std::vector<Tensor> right = run_reference(small_model(), test.inputs);
        EXPECT_EQ(output_error(test, right), 0);
        for (const std::int64_t at : {std::int64_t{0}, batch * 5 - 1}) {
            std::vector<Tensor> wrong = right;
            wrong[0].values[at] += 0.01F;
            EXPECT_GT(output_error(test, wrong), 1e-3);
        }
    }
}

TEST(TestCase, ChecksTheWholeBatchWhereSamplesMix) {
    const Graph graph = GraphBuilder({1, 2, 3}, 1).add("flatten", Flatten{0}).finish();
    const TestCase test = make_test_case(graph, {{5, 2, 3}});
    EXPECT_EQ(test.expected[0], (Tensor{{1, 30}, test.inputs[0].values}));
    for (const Operator& op :
         std::vector<Operator>{Softmax{-3}, Slice{{{0, -1, -9, -1}}}, ReduceMean{{0}}})
        EXPECT_FALSE(make_test_case(GraphBuilder({1, 2, 3}, 1).add("mix", op).finish(), {{5, 2, 3}})
                         .ends_only);
    EXPECT_TRUE(
        make_test_case(GraphBuilder({1, 2, 3}, 1).add("apart", Softmax{}).finish(), {{5, 2, 3}})
            .ends_only);
}

TEST(Host, FailsAModelWhoseOutputsAreNotTheExpectedOnes) {
    Device& device = test_device(KernelShape::vector);
    Graph graph = small_model();
    const std::vector cases{make_test_case(graph, {{4, 7}})};
    EXPECT_THAT(time_on_host(device, graph, cases, {.runs = 1}).failures, ElementsAre());
    graph.constants.at("linear.bias").values[2] += 0.01F;
    EXPECT_THAT(time_on_host(device, graph, cases, {.runs = 1}).failures,
                ElementsAre(HasSubstr("at 4x7 the outputs differ")));
}

TEST(Host, ASimulatorFailsAnyBudget) {
    DeviceInfo info = choose_device(list_devices());
    info.platform = "Oclgrind";
    Device device(info);
    const BoardResult board =
        time_on_host(device, small_model(), {make_test_case(small_model(), {{4, 7}})},
                     {.runs = 1, .budget_ms = 1e9});
    EXPECT_TRUE(board.emulated);
    EXPECT_THAT(board.failures, ElementsAre(HasSubstr("simulated")));
}

}  // namespace
}  // namespace espalier
