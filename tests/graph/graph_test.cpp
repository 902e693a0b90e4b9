#include <algorithm>
#include <bit>
#include <cmath>

#include "graph/builder.h"
#include "graph/operators/selection_network.h"
#include "graph/reference/reference.h"
#include "graph/rewrite.h"
#include "graph/shapes.h"
#include "graph/summary.h"
#include "tests/support/expect.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

TEST(Shapes, ParseWhatTheyPrintAndRefuseTheRest) {
    EXPECT_EQ(parse_shape("1x3X224,224"), (Shape{1, 3, 224, 224}));
    EXPECT_EQ(format_shape({1, free_size}), "1x?");
    for (const char* text : {"", "1x", "x1", "1x0", "1x-3", "1.5x2", "99999999999999999999"}) {
        EXPECT_THAT(error_of([&] { parse_shape(text); }), HasSubstr("is not a shape")) << text;
    }
    EXPECT_THAT(error_of([] { parse_shape("4294967296x4294967296"); }),
                HasSubstr("over the limit"));
}

TEST(Shapes, CeilModeDropsAWindowThatStartsInThePadding) {
    Window window = uniform_window(1, 2, 2, 1);
    window.ceil_mode = true;
    EXPECT_EQ(place_window(window, {1, 1, 5})[0].output, 3);
    window = uniform_window(1, 2, 2);
    window.ceil_mode = true;
    EXPECT_EQ(place_window(window, {1, 1, 5})[0].output, 3);
}

TEST(Shapes, AutoPadPutsTheOddElementAtTheNamedEnd) {
    Window window = uniform_window(1, 3, 2);
    window.auto_pad = AutoPad::same_upper;
    const WindowAxis upper = place_window(window, {1, 1, 8})[0];
    window.auto_pad = AutoPad::same_lower;
    const WindowAxis lower = place_window(window, {1, 1, 8})[0];
    EXPECT_EQ((Shape{upper.output, upper.pad_begin, upper.pad_end}), (Shape{4, 0, 1}));
    EXPECT_EQ((Shape{lower.output, lower.pad_begin, lower.pad_end}), (Shape{4, 1, 0}));
}

TEST(Shapes, AMisfitNamesItsLayerAndTheNumbers) {
    const Graph graph = reference_network();
    EXPECT_THAT(error_of([&] {
                    infer_shapes(graph, {{1, 3, 28, 28}});
                }),
                HasSubstr("layer 'conv1': it takes 1 channels, and its input 1x3x28x28 has 3"));
    EXPECT_THAT(error_of([&] {
                    infer_shapes(graph, {{1, 1, 2, 2}});
                }),
                HasSubstr("layer 'max_pool1': the window spans 2"));
    EXPECT_THAT(error_of([&] { infer_shapes(graph, {{1, 28, 28}}); }), HasSubstr("needs 4 axes"));
}

TEST(Summary, CountsTheReferenceNetwork) {
    std::int64_t macs = 0;
    for (const LayerSummary& layer : summarize(reference_network(), {{1, 1, 28, 28}}))
        macs += layer.macs;
    EXPECT_EQ(macs, 9 * (16 * 784 + (16 + 32) * 32 * 196 + (32 + 64) * 64 * 49) + 640);
}

TEST(Builder, DrawsWeightsAsPyTorchDoes) {
    const std::vector<float> values = reference_network().constants.at("conv5.weight").values;
    const auto [least, most] = std::ranges::minmax(values);
    EXPECT_NEAR(least, -1 / std::sqrt(64.0 * 9), 1e-4);
    EXPECT_NEAR(most, 1 / std::sqrt(64.0 * 9), 1e-4);
    EXPECT_NE(values, reference_network(2).constants.at("conv5.weight").values);
}

TEST(Folding, KeepsOutputsAndZeros) {
    Random random(1);
    Graph graph = reference_network();
    randomize_batch_norm(graph, random);
    zero_at_random(graph.constants.at("conv3.weight"), 0.5, random);
    Graph folded = graph;
    fold_batch_norm(folded);
    const std::vector inputs{noise({2, 1, 9, 9}, random)};
    EXPECT_TRUE(close_to(run_reference(folded, inputs)[0], run_reference(graph, inputs)[0]));
    EXPECT_EQ(folded.nodes.size(), graph.nodes.size() - 5);
    EXPECT_EQ(weight_sparsity(folded), weight_sparsity(graph));
}

TEST(Folding, LeavesATensorThatIsAlsoAnOutput) {
    Graph graph = GraphBuilder({1, 3}, 1).linear("a", 2).batch_norm("b").add("c", Relu{}).finish();
    graph.outputs = {"a", "b", "output"};
    Graph folded = graph;
    fold_batch_norm(folded);
    EXPECT_EQ(folded, graph);
}

// A network that selects correctly from every string of zeros and ones does so from any input.
TEST(MedianNetwork, SelectsFromEveryStringOfBits) {
    for (int count = 1; count <= 14; ++count) {
        const std::vector<Exchange> network = median_network(count);
        for (unsigned bits = 0; bits < 1U << count; ++bits) {
            unsigned wires = bits;
            for (const Exchange exchange : network) {
                if ((wires >> exchange.low & 1U) > (wires >> exchange.high & 1U))
                    wires ^= 1U << exchange.low | 1U << exchange.high;
            }
            ASSERT_EQ((wires >> (count - 1) / 2 & 1U) == 1,
                      count - std::popcount(bits) <= (count - 1) / 2)
                << count << " wires";
        }
    }
}

}  // namespace
}  // namespace espalier
