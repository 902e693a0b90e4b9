// Blocks of A by B, in steps and in projections, and the sharing of a target among layers.
#include <algorithm>
#include <cmath>

#include "sparsity/allocation.h"
#include "sparsity/pruning/projection.h"
#include "tests/sparsity/fixtures.h"

namespace espalier {
namespace {

SparsitySettings in_one_step(double target, Pattern pattern, Scope scope = Scope::channel) {
    return {.target = target,
            .scope = scope,
            .pattern = pattern,
            .start_factor = target,
            .include = {"*"}};
}

TEST(Blocks, AreNamedOutputsByInputs) {
    EXPECT_EQ(parse_pattern("4X1"), parse_pattern("block4"));
    EXPECT_EQ(parse_pattern("1x1"), Pattern::unstructured);
    EXPECT_EQ(name_of(parse_pattern("2x4")), "2x4");
    EXPECT_EQ(parse_pattern("2x4").inputs, 4);
}

TEST(Blocks, TakeInputChannelsAtOneTap) {
    // Four inputs of two taps. The blocks' norms are 1.4 and 12.0, and then 5 and 2.8.
    const Graph graph = one_layer({{1, 4, 2}, {1, 9, 1, 8, 3, 2, 4, 2}});
    EXPECT_THAT(Stage(graph, in_one_step(0.5, parse_pattern("1x2")), 0).run().weights(),
                ElementsAre(0, 9, 0, 8, 3, 0, 4, 0));
}

TEST(Blocks, GoWholeAndMeetWhatWasForecastInLayersOfAnyShape) {
    Random random(1);
    for (int trial = 0; trial < 300; ++trial) {
        SCOPED_TRACE(trial);
        const Pattern pattern = Pattern::in_blocks(1 + random.below(4), 1 + random.below(5));
        const std::int64_t groups = 1 + random.below(2);
        const Shape shape{groups * (1 + random.below(6)), 1 + random.below(13),
                          1 + random.below(3)};
        Tensor weight = filled(shape, 0);
        for (float& value : weight.values) value = random.uniform(0.1F, 1);
        const double target = random.uniform(0.05F, 0.6F);
        const Scope scope = trial % 2 == 0 ? Scope::channel : Scope::layer;
        Stage stage(one_layer(weight, groups), in_one_step(target, pattern, scope), 0);
        const Forecast expected = forecast(stage.plan, {}, std::nullopt);
        const Mask stepped = stage.run().masks.at("only.weight");
        Projection projection(stage.plan.layers[0], pattern, scope, Mask(stepped.size(), 1));

        for (const Mask& mask : {stepped, projection.prune(weight.values, target)}) {
            const std::int64_t outputs = shape[0] / groups;
            for (std::int64_t i = 0; i < std::ssize(mask); ++i) {
                const std::int64_t down = i / (shape[1] * shape[2]) % outputs % pattern.outputs;
                const std::int64_t across = i / shape[2] % shape[1] % pattern.inputs;
                ASSERT_EQ(mask[i], mask[i - (down * shape[1] + across) * shape[2]]);
            }
            if (!expected.reachable) continue;
            EXPECT_GE(std::ranges::count(mask, 0),
                      target * static_cast<double>(mask.size()) - 1e-6);
        }
    }
}

TEST(Projection, ChoosesAsAStepDoes) {
    Random random(2);
    for (int trial = 0; trial < 60; ++trial) {
        Tensor weight = filled({8, 8, 3}, 0);
        std::vector<float> squares;
        for (float& value : weight.values)
            squares.push_back(std::pow(value = random.uniform(-1, 1), 2.0F));
        const Pattern pattern =
            std::array{Pattern{}, parse_pattern("2x4"), Pattern(1, 4)}[trial % 3];
        const Scope scope = trial % 2 == 0 ? Scope::channel : Scope::layer;
        Stage stage(one_layer(weight), in_one_step(0.75, pattern, scope), 0);
        Projection projection(stage.plan.layers[0], pattern, scope, Mask(squares.size(), 1));
        EXPECT_EQ(projection.prune(squares, 0.75), stage.run().masks.at("only.weight")) << trial;
    }
}

TEST(Shares, MakeTheCostOfOneMoreZeroEqual) {
    // With losses of s^2 and 4 s^2 in layers of one size, the first gives four times as much.
    const std::vector<SizedLayer> layers{{100, {{}, {0.9, 0, 0.81}}}, {100, {{}, {0.9, 0, 3.24}}}};
    const std::vector<double> shares = cheapest_shares(layers, 0.5);
    EXPECT_NEAR(shares[0], 0.8, 0.011);
    EXPECT_NEAR(shares[0] + shares[1], 1, 1e-12);
    EXPECT_THAT(cheapest_shares(layers, 0.95), ElementsAre(0.9, 0.9));
}

}  // namespace
}  // namespace espalier
