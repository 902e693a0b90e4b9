// How a pack's tests tell right outputs from wrong: by digests, and a layer at a time.
#include "graph/builder.h"
#include "runtime/pack/checked_session.h"
#include "runtime/pack/reference_walk.h"
#include "runtime/timing.h"
#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace espalier {
namespace {

const Conv padded{uniform_window(2, 3, 1, 1)};

Graph two_planes() {
    return GraphBuilder({1, 3, 96, 128}, 1).conv("conv", 2, padded).finish();
}

TestCase as_stored(const Graph& graph, const Shape& shape) {
    return parse_pack(serialize_pack({graph, {make_test_case(graph, {shape})}})).tests.at(0);
}

float largest_in(const Tensor& tensor) {
    return std::max(std::ranges::max(tensor.values), -std::ranges::min(tensor.values));
}

TEST(Digest, APackDoesNotGrowWithItsInput) {
    const Graph graph = two_planes();
    // The input and the output are 5 MB.
    EXPECT_LT(serialize_pack({graph, {make_test_case(graph, {{1, 3, 512, 512}})}}).size(), 20'000);
}

TEST(Digest, FindsAnyOneValueThatIsJustOverTheLimit) {
    const Graph graph = two_planes();
    Random random(1);
    for (const std::int64_t batch : {1, 5}) {
        const TestCase test = as_stored(graph, {batch, 3, 96, 128});
        ASSERT_EQ(test.digests.size(), 1);
        const std::vector<Tensor> right = run_reference(graph, test_inputs(test));
        EXPECT_LT(output_error(test, right), 1e-6);
        const std::int64_t size = std::ssize(right[0].values);
        const float just_over = 1.1e-4F * largest_in(right[0]);
        for (int trial = 0; trial < 40; ++trial) {
            std::vector<Tensor> wrong = right;
            const std::int64_t at = trial < 2 ? trial * (size - 1) : random.below(size);
            wrong[0].values[at] += trial % 10 == 9 ? NAN : just_over;
            EXPECT_GT(output_error(test, wrong), reference_tolerance) << at;
        }
    }
}

TEST(Digest, FindsValuesThatHaveOnlyChangedPlaces) {
    const Graph graph = two_planes();
    const TestCase test = as_stored(graph, {1, 3, 96, 128});
    const std::vector<Tensor> right = run_reference(graph, test_inputs(test));
    for (const std::ptrdiff_t by :
         {std::ptrdiff_t{1}, std::ptrdiff_t{128}, std::ssize(test.digests.at(0).sums)}) {
        std::vector<Tensor> moved = right;
        std::vector<float>& values = moved[0].values;
        std::rotate(values.begin(), values.begin() + by, values.end());
        EXPECT_GT(output_error(test, moved), 0.1) << by;
    }
}

TEST(Digest, SmallErrorsThatAddUpAreJudgedOneByOne) {
    const Graph graph = two_planes();
    TestCase test = as_stored(graph, {1, 3, 96, 128});
    std::vector<Tensor> rough = run_reference(graph, test_inputs(test));
    const float just_under = 0.9e-4F * largest_in(rough[0]);
    for (float& value : rough[0].values) value += just_under;
    EXPECT_GT(output_error(test, rough), reference_tolerance);
    EXPECT_NEAR(settled_error(graph, test, {rough}), 0.9e-4, 1e-6);
    test.digests.at(0).sums[7] += 1;
    EXPECT_GT(settled_error(graph, test, {rough}), 0.1);
}

TEST(Digest, LeavesOutNearTiesAndNoOtherIndex) {
    const Graph graph = GraphBuilder({1, 40, 128, 128}, 1).add("index", ArgMax{}).finish();
    const TestCase test = as_stored(graph, {1, 40, 128, 128});
    const Shape& ties = test.digests.at(0).left_out;
    ASSERT_THAT(ties, ::testing::Not(::testing::IsEmpty()));
    std::vector<Tensor> outputs = run_reference(graph, test_inputs(test));
    for (const std::int64_t at : ties) outputs[0].values[at] += 1;
    EXPECT_EQ(output_error(test, outputs), 0);
    outputs[0].values[ties[0] + 1] += 1;
    EXPECT_GT(output_error(test, outputs), 0.01);
}

TEST(ReferenceWalk, SaysWhichLayerItIsAt) {
    std::vector<std::string> said;
    const Graph graph = GraphBuilder({1, 7}, 1).linear("linear", 5).add("relu", Relu{}).finish();
    make_test_case(graph, {{1, 7}}, [&](const std::string& text) { said.push_back(text); });
    EXPECT_THAT(said, ElementsAre(HasSubstr("layer 1 of 2"), HasSubstr("layer 2 of 2")));
}

TEST(ReferenceWalk, OnlyANearTieMayRoundEitherWayAndWeightsSpreadThat) {
    GraphBuilder builder({1, 3}, 1);
    builder.add("round", Unary{Unary::quantize, 1, -128});
    const Graph rounding = builder.finish();
    const std::vector<Tensor> x{{{1, 3}, {2.499999F, 2.4F, 7}}};
    const Notify notify = quietly;
    const Leeway levels = ReferenceWalk(rounding, x, notify).leeway("output");
    EXPECT_THAT(levels.low.values, ElementsAre(2, 2, 7));
    EXPECT_THAT(levels.high.values, ElementsAre(3, 2, 7));

    builder.linear("linear", 1, false).constant(0).values = {-10, 100, 1000};
    const Graph summing = builder.finish();
    const Leeway sum = ReferenceWalk(summing, x, notify).leeway("output");
    EXPECT_THAT(sum.low.values, ElementsAre(7170));
    EXPECT_THAT(sum.high.values, ElementsAre(7190));
}

/// Every way in which a kernel absorbs a rounding, and then a steep end.
Graph deep(std::uint64_t seed) {
    const Unary round{Unary::quantize, 0.004F, -100};
    GraphBuilder builder({1, 3, 24, 24}, seed);
    builder.add("rounded", round).conv("first", 16, padded).batch_norm("norm");
    builder.add("first.int8", round);
    for (const std::string name : {"a", "b", "c"}) {
        const std::string skipped = builder.source();
        builder.conv(name + "1", 16, padded).add(name + "2", round).add(name + "3", Relu{});
        builder.add(name + "4", round).conv(name + "5", 16, {padded.window, 16});
        builder.add(name + "6", round).conv(name + "7", 16, {uniform_window(2, 1)});
        builder.join(name + "8", Binary{}, {name + "7", skipped}).add(name + "9", round);
    }
    for (float& weight : builder.conv("last", 1, padded).constant(0).values) weight *= 30;
    return builder.add("flat", Flatten{}).add("sigmoid", Unary{Unary::sigmoid}).finish();
}

TEST(RoundingModel, IsRightAtEveryLayerWhateverItsTiesDo) {
    for (const std::int64_t batch : {1, 2, 5, 6}) {
        const Graph graph = deep(batch);
        CheckedSession model(test_device(batch < 6 ? KernelShape::vector : KernelShape::wide),
                             {graph, {as_stored(graph, {batch, 3, 24, 24})}});
        const TestCase& test = model.tests()[0];
        std::vector<Tensor> outputs = model.session().run(test_inputs(test));
        EXPECT_LT(model.check(test, {outputs}).error, 1e-5);
        outputs[0].values.back() += 0.01F;
        EXPECT_GT(model.check(test, {outputs}).error, 1e-3);
    }
}

TEST(RoundingModel, MustBeTheOneThatThePackExpects) {
    CheckedSession model(test_device(KernelShape::vector),
                         {deep(1), {as_stored(deep(2), {1, 3, 24, 24})}});
    EXPECT_GT(model.check(model.tests()[0], {}).error, 0.01);
}

}  // namespace
}  // namespace espalier
