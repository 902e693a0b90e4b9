// Removing channels: which go, how many, and that no output changes.
#include "sparsity/pruning/filters.h"

#include <algorithm>
#include <numeric>

#include "graph/builder.h"
#include "graph/reference/reference.h"
#include "graph/shapes.h"
#include "tests/sparsity/fixtures.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

const Conv same{uniform_window(2, 3, 1, 1)};
const Conv point{uniform_window(2, 1)};

SparsitySettings filters(double target, std::optional<std::int64_t> round_to = {}) {
    return {
        .target = target, .pattern = Pattern::filters, .step_factor = 0.2, .round_to = round_to};
}

Graph removed(const Stage& stage) {
    Graph graph = stage.graph;
    Masks masks = stage.masks;
    remove_masked_filters(stage.plan, graph, masks);
    check_masks(graph, masks);
    return graph;
}

Shape channels_of(const Graph& graph) {
    Shape channels;
    for (const Node& node : graph.nodes) {
        if (has_weights(node)) channels.push_back(graph.constants.at(weight_name(node)).shape[0]);
    }
    return channels;
}

/// Appends one of the structures that channels must be followed through.
void add_block(GraphBuilder& net, const std::string& name, std::int64_t kind) {
    const std::string x = net.source();
    const std::int64_t channels = net.shape()[1];
    const auto part = [&](const char* role) { return name + role; };
    switch (kind) {
        case 0:  // A residual block.
            net.conv(part("a"), 8, same, false).batch_norm(part("n")).add(part("r"), Relu{});
            net.conv(part("b"), channels, same).join(name, Binary{}, {x, part("b")});
            break;
        case 1:  // A dense block.
            net.conv(part("a"), 8, same).prelu(part("p")).join(name, Concat{-3}, {x, part("p")});
            break;
        case 2:  // YOLO's C2f, with SiLU.
            net.conv(part("a"), 16, point)
                .add(part("s"), Unary{})
                .join(part("m"), Binary{Binary::mul}, {part("a"), part("s")});
            net.add(part("low"), Slice{{{1, 0, 8}}})
                .from(part("m"))
                .add(part("high"), Slice{{{-3, -8, 1000}}});
            net.conv(part("b"), 8, same).join(part("sum"), Binary{}, {part("high"), part("b")});
            net.join(name, Concat{}, {part("low"), part("high"), part("sum")});
            break;
        case 3:  // Squeeze and excite.
            net.add(part("mean"), Reduce{{2, 3}})
                .conv(part("a"), 4, point)
                .conv(part("b"), channels, point);
            net.add(part("s"), Unary{}).join(name, Binary{Binary::mul}, {part("s"), x});
            break;
        case 4:
            net.conv(part("a"), 16, point).conv(name, 8, {same.window, 2});
            break;
        case 5:  // Depthwise, with two filters a channel.
            net.conv(part("a"), 8, point).conv(name, 16, {same.window, 8});
            break;
        case 6:
            net.add(part("p"), MaxPool{uniform_window(2, 2, 2)})
                .deconv(name, 8, {uniform_window(2, 2, 2), 1, {0, 0}});
            break;
        case 7:  // A gate with one channel.
            net.conv(part("a"), 1, same).join(name, Binary{Binary::mul}, {x, part("a")});
            break;
        case 8:
            net.add(part("p"), Pad{{0, 0, 1, 1}, {0, 0, 1, 1}, Border::zero, 0.5F})
                .add(name, Resize{{}, {0, channels, 4, 4}});
            break;
        case 9:
            net.conv(part("a"), 8, point)
                .add(part("d"), SpaceToDepth{2})
                .add(part("m"), Reduce{{2}, true, Reduce::max})
                .add(part("e"), Expand{{1, 1, 4, 1}})
                .add(name, Gather{3, {0, 1, 1, 0}});
            break;
        case 10:  // Attention.
            net.conv(part("a"), 8, point)
                .join(part("m"), MatMul{}, {part("a"), part("a")})
                .add(name, Unary{Unary::gelu});
            break;
        case 11:
            net.conv(part("a"), 8, point)
                .sample_norm(part("i"), InstanceNorm{})
                .sample_norm(name, LayerNorm{});
            break;
        default:
            net.conv(part("a"), 8, point).add(name, Softmax{1});
    }
}

TEST(Filters, RemovingThemGivesTheMaskedModelsOutputsInTheForecastShapes) {
    Random random(1);
    for (int trial = 0; trial < 60; ++trial) {
        GraphBuilder net({1, 3, 4, 4}, trial);
        net.conv("stem", 8, same);
        for (const char* name : {"x", "y", "z"}) add_block(net, name, random.below(13));
        Graph graph = net.conv("wide", 8, point).linear("hidden", 8).linear("scores", 5).finish();
        randomize_batch_norm(graph, random);
        SparsitySettings settings = filters(0.35, 2);
        settings.scope = trial % 3 == 0 ? Scope::global : Scope::layer;
        if (trial % 2 == 0) settings.include = {"*"};

        Stage stage(graph, settings, 20);
        const Forecast expected = forecast(stage.plan, {});
        ASSERT_TRUE(stage.run().outcome().met) << trial;
        const Graph smaller = removed(stage);
        const std::vector<Tensor> inputs{noise({2, 3, 4, 4}, random)};
        EXPECT_TRUE(close_to(run_reference(smaller, inputs)[0],
                             run_reference(stage.graph, inputs)[0], 1e-6))
            << trial;
        EXPECT_NE(channels_of(smaller), channels_of(graph));
        EXPECT_TRUE(masks_from_zeros(smaller).empty())
            << "something masked is left in trial " << trial;
        if (settings.scope == Scope::global) continue;
        EXPECT_EQ(channels_of(smaller), expected.channels) << trial;
        EXPECT_EQ(stage.steps, expected.steps) << trial;
    }
}

TEST(Channels, MayChangePlacesWithNoChangeToTheOutputs) {
    Random random(2);
    for (int trial = 0; trial < 60; ++trial) {
        GraphBuilder net({1, 3, 4, 4}, trial);
        net.conv("stem", 8, same);
        for (int i = 0; i < 3; ++i) add_block(net, "block" + std::to_string(i), random.below(13));
        Graph graph = net.conv("last", 4, point).linear("head", 3).finish();
        randomize_batch_norm(graph, random);

        Reordering order{trace_channels(graph)};
        order.sources.resize(order.channels.kept_because.size());
        std::iota(order.sources.begin(), order.sources.end(), 0);
        for (const BundleList& places : interchangeable_bundles(order.channels)) {
            BundleList shuffled = places;
            random.shuffle(shuffled);
            for (std::size_t i = 0; i < places.size(); ++i) order.sources[places[i]] = shuffled[i];
        }
        Graph moved = graph;
        Masks masks;
        reorder_bundles(order, moved, masks);
        EXPECT_NE(moved.constants, graph.constants);
        Tensor x = filled({1, 3, 4, 4}, 0);
        for (float& value : x.values) value = random.uniform(-1, 1);
        EXPECT_THAT(
            run_reference(moved, {x})[0].values,
            ::testing::Pointwise(::testing::FloatNear(1e-5F), run_reference(graph, {x})[0].values))
            << trial;
    }
}

TEST(Filters, TheOnesThatGoAreFaintOrHardlyRead) {
    GraphBuilder net({1, 1}, 1);
    net.linear("first", 1).linear("only", 4, false).constant(0).values = {1, 2, 3, 4};
    net.batch_norm("norm").constant(0).values = {1, 1, 0.01F, 1};
    net.linear("last", 1).constant(0).values = {1, 1, 1, 0.01F};
    const Graph smaller = removed(Stage(net.finish(), filters(0.5, 1), 10).run());
    EXPECT_THAT(smaller.constants.at("only.weight").values, ElementsAre(1, 2));
}

TEST(Filters, LeaveMultiplesOfTheVectorWidth) {
    const auto left = [](const SparsitySettings& settings) {
        return channels_of(removed(Stage(reference_network(), settings, 20).run()));
    };
    EXPECT_THAT(left(filters(0.4)), ElementsAre(16, 16, 16, 32, 48, 10));
    EXPECT_THAT(left(filters(0.25, 8)), ElementsAre(16, 24, 24, 48, 48, 10));
    // In multiples of 16, no more than two thirds can go.
    EXPECT_THAT(left(filters(0.75)), ElementsAre(16, 8, 8, 16, 16, 10));
    EXPECT_EQ(
        forecast(plan_pruning(reference_network(), filters(0.75, 16), 20), {}).explanation,
        "cannot reach target 0.75\n  it stops at 0.667, because each layer keeps a multiple of 16 "
        "channels\n  set target to 0.66, or set round_to to 8");
    SparsitySettings own = filters(0, 8);
    own.layers = {{"conv4", 0.5}};
    EXPECT_THAT(left(own), ElementsAre(16, 32, 32, 32, 64, 10));
}

TEST(Filters, SayWhyChannelsStay) {
    GraphBuilder net({1, 3, 4, 4}, 1);
    net.conv("stem", 8, same).conv("joined", 8, same).join("sum", Binary{}, {"stem", "joined"});
    net.conv("half", 16, same)
        .add("low", Slice{{{1, 0, 8}}})
        .from("half")
        .add("high", Slice{{{1, 8, 16}}});
    net.conv("shaped", 8, point)
        .join("both", Concat{}, {"low", "shaped"})
        .add("view", Reshape{{0, 4, 4, -1}});
    net.conv("few", 4, point).conv("scores", 2, point);
    std::vector<std::string> reasons;
    for (const PlannedLayer& layer : plan_pruning(net.finish(), filters(0.4, 4), 10).layers)
        reasons.push_back(layer.skip_reason + layer.remark);
    EXPECT_THAT(
        reasons,
        ElementsAre("first layer", "its channels are joined to those of stem (first layer)",
                    "8 of its channels reach Reshape 'view'", "its channels reach Reshape 'view'",
                    "its channels are too few to round to a smaller multiple of 4",
                    "its channels reach output 'output'"));
}

TEST(Filters, KeepTheMasksOfAnEarlierStage) {
    Stage stage(Stage(reference_network(), {.target = 0.5}, 20).run().graph, filters(0.4), 20);
    Graph graph = stage.run().graph;
    remove_masked_filters(stage.plan, graph, stage.masks);
    EXPECT_EQ(stage.masks.at("conv5.weight"), masks_from_zeros(graph).at("conv5.weight"));
}

}  // namespace
}  // namespace espalier
