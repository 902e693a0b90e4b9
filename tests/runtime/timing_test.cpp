#include "runtime/timing.h"

#include "graph/builder.h"
#include "graph/reference/reference.h"

#include "runtime/pack/test_case.h"
#include "tests/support/expect.h"

namespace espalier {
namespace {

Graph small_model() {
    return GraphBuilder({1, 7}, 1).linear("linear", 5).finish();
}

TEST(TestCase, SeesAFaultAnywhereInABatch) {
    for (const std::int64_t batch : {1, 2, 9}) {
        const TestCase test = make_test_case(small_model(), {{batch, 7}});
        const std::vector<Tensor> right = run_reference(small_model(), test_inputs(test));
        EXPECT_EQ(output_error(test, right), 0);
        for (std::int64_t at = 0; at < batch * 5; ++at) {
            std::vector<Tensor> wrong = right;
            wrong[0].values[at] += 0.01F;
            EXPECT_GT(output_error(test, wrong), 1e-3);
        }
    }
}

TEST(TestCase, ChecksTheWholeBatchWhereSamplesMix) {
    const Graph graph = GraphBuilder({1, 2, 3}, 1).add("flatten", Flatten{0}).finish();
    const TestCase test = make_test_case(graph, {{5, 2, 3}});
    EXPECT_EQ(test.expected[0], (Tensor{{1, 30}, test_inputs(test)[0].values}));
    for (const Operator& op :
         std::vector<Operator>{Softmax{-3}, Slice{{{0, -1, -9, -1}}}, Reduce{{0}}})
        EXPECT_FALSE(make_test_case(GraphBuilder({1, 2, 3}, 1).add("mix", op).finish(), {{5, 2, 3}})
                         .two_samples);
    EXPECT_TRUE(
        make_test_case(GraphBuilder({1, 2, 3}, 1).add("apart", Softmax{}).finish(), {{5, 2, 3}})
            .two_samples);
}

TEST(TestCase, TakesEitherIndexOfANearTieAndNoOtherChange) {
    GraphBuilder builder({1, 1, 40}, 1);
    builder.conv("scores", 3, {uniform_window(1, 1)}, false).constant(0).values = {1, 1.000001F,
                                                                                   -1};
    const Graph graph = builder.add("index", ArgMax{}).add("flat", Flatten{}).finish();
    const TestCase test = make_test_case(graph, {{1, 1, 40}});
    for (std::size_t at = 0; at < 40; ++at) {
        std::vector<Tensor> outputs = run_reference(graph, test_inputs(test));
        outputs[0].values[at] = 0;
        EXPECT_EQ(output_error(test, outputs) == 0, test_inputs(test)[0].values[at] > 0) << at;
    }
}

/// Models on a machine that is three times as slow until `busy_ms`.
struct PretendMachine {
    double busy_ms = 0;
    double now_ms = 0;
    std::string order;

    TimedRun model(char name, double ms) {
        return [=, this] {
            // The caches hold whatever ran last.
            const double took = ms * (now_ms < busy_ms ? 3 : 1) + (order.ends_with(name) ? 0 : 1);
            order += name;
            now_ms += took;
            return took;
        };
    }
};

TEST(Turns, ABusySpellOfAnyLengthLeavesTheRatioAlone) {
    for (const double busy_ms : {0, 300, 900, 5000}) {
        PretendMachine machine{busy_ms};
        const auto times = time_in_turns({machine.model('p', 2), machine.model('d', 4)}, {50});
        EXPECT_EQ(times[1].p50_ms / times[0].p50_ms, 2) << busy_ms;
        EXPECT_EQ(times[0].runs, 50);
        EXPECT_EQ(times[1].runs, 50);
    }
}

TEST(Turns, OnlyAShortRunAfterAnotherModelsIsWarmedUpFor) {
    PretendMachine both;
    time_in_turns({both.model('p', 2), both.model('d', 400)}, {3});
    EXPECT_TRUE(both.order.ends_with("ppdppd")) << both.order;
    PretendMachine alone;
    EXPECT_EQ(time_in_turns({alone.model('p', 50)}, {.seconds = 5})[0].runs, 100);
    EXPECT_EQ(alone.order.size(), 2 + 100);
}

TEST(Latency, DriftIsAChangeOfLevelAndNotNoise) {
    Random random(3);
    std::vector<double> noisy, heating;
    for (int run = 0; run < 300; ++run) {
        noisy.push_back(random.uniform(5, 15));
        heating.push_back((run < 180 ? 10 : 13) + random.uniform(-0.1F, 0.1F));
    }
    EXPECT_FALSE(latency_of(noisy).drifted);
    EXPECT_TRUE(latency_of(heating).drifted);
    EXPECT_NEAR(latency_of(heating).drift, 0.3, 0.01);
    EXPECT_FALSE(latency_of({1, 2, 3}).drifted);
}

TEST(Percentile, IsTheNearestRank) {
    const std::vector<double> samples{50, 15, 40, 20, 35};
    EXPECT_EQ(percentile(samples, 40), 20);
    EXPECT_EQ(percentile(samples, 50), 35);
    EXPECT_EQ(percentile(samples, 95), 50);
    EXPECT_EQ(percentile({7}, 1), 7);
}

}  // namespace
}  // namespace espalier
