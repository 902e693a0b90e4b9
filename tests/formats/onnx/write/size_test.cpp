// Each encoding is as small as promised.
#include "graph/builder.h"
#include "graph/rewrite.h"
#include "tests/formats/onnx/round_trip.h"
#include "tests/support/expect.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

Graph pruned_reference_network() {
    Graph graph = reference_network();
    Random random(1);
    for (const char* layer : {"conv2", "conv3", "conv4", "conv5"}) {
        zero_at_random(graph.constants.at(fmt::format("{}.weight", layer)), 0.8, random);
    }
    fold_batch_norm(graph);
    return graph;
}

TEST(Size, ThePrunedReferenceNetworkShrinks) {
    const Graph graph = pruned_reference_network();
    const auto dense = static_cast<double>(bytes_in(graph, Encoding::dense));
    // A weight in five is left. It takes 4 bytes and an index of 2 or 3, or 5 bits of the mask.
    EXPECT_GT(dense / static_cast<double>(bytes_in(graph, Encoding::sparse)), 2.8);
    EXPECT_GT(dense / static_cast<double>(bytes_in(graph, Encoding::packed)), 3.8);
}

TEST(Size, ATransposedConvolutionIsEncodedToo) {
    Graph graph = GraphBuilder({1, 16, 4, 4}, 1)
                      .deconv("up", 8, {uniform_window(2, 4, 2), 2, {0, 0}})
                      .finish();
    Random random(1);
    zero_at_random(graph.constants.at("up.weight"), 0.8, random);
    for (const Encoding encoding : {Encoding::sparse, Encoding::packed}) {
        EXPECT_LT(2 * bytes_in(graph, encoding), bytes_in(graph, Encoding::dense));
        EXPECT_TRUE(round_trip(graph, encoding) == graph);
    }
}

TEST(Size, AWeightIsEncodedAsSoonAsThatSavesAByte) {
    Graph graph = GraphBuilder({1, 20}, 1).linear("linear", 20).finish();
    const std::size_t dense = bytes_in(graph, Encoding::dense);
    for (const Encoding encoding : {Encoding::sparse, Encoding::packed}) {
        Graph pruned = graph;
        std::size_t before = dense;
        for (float& weight : pruned.constants.at("linear.weight").values) {
            weight = 0;
            const std::size_t now = bytes_in(pruned, encoding);
            ASSERT_LE(now, before);
            ASSERT_LE(before - now, 10) << "one weight more cannot save so much";
            before = now;
        }
        EXPECT_LT(before, dense / 2);
    }
}

TEST(Size, ALargeMedianGrowsWithItsSides) {
    const auto bytes_for = [](std::int64_t side) {
        GraphBuilder net({1, 1, 200, 200}, 1);
        return serialize_onnx(net.add("median", MedianPool{uniform_window(2, side)}).finish())
            .size();
    };
    EXPECT_LT(bytes_for(63), 3 * bytes_for(21) + 1000);
}

}  // namespace
}  // namespace espalier
