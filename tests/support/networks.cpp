#include "tests/support/networks.h"

#include <algorithm>

#include "graph/builder.h"

namespace espalier {

Graph reference_network(std::uint64_t seed) {
    GraphBuilder net({1, 1, 28, 28}, seed);
    const auto conv = [&](const std::string& name, std::int64_t channels) {
        net.conv(name, channels, {uniform_window(2, 3, 1, 1)}, false)
            .batch_norm(name + ".batch_norm")
            .add(name + ".relu", Relu{});
    };
    conv("conv1", 16);
    net.add("median_pool1", MedianPool{uniform_window(2, 3, 2, 1)});
    conv("conv2", 32);
    conv("conv3", 32);
    net.add("max_pool1", MaxPool{uniform_window(2, 2, 2)});
    conv("conv4", 64);
    conv("conv5", 64);
    return net.add("global_average_pool1", GlobalAveragePool{}).linear("linear1", 10).finish();
}

void randomize_batch_norm(Graph& graph, Random& random) {
    for (const Node& node : graph.nodes) {
        if (!node.is<BatchNorm>()) continue;
        const auto fill = [&](std::size_t input, float low, float high) {
            for (float& value : graph.constants.at(node.inputs[input]).values)
                value = random.uniform(low, high);
        };
        fill(1, -1, 2);
        fill(2, -0.5F, 0.5F);
        fill(3, -0.5F, 0.5F);
        fill(4, 0.2F, 2);
    }
}

void zero_at_random(Tensor& weight, double fraction, Random& random, std::int64_t block) {
    const std::int64_t outputs = weight.shape[0];
    const std::int64_t filter_size = std::ssize(weight.values) / outputs;
    for (std::int64_t first = 0; first < outputs; first += block) {
        for (std::int64_t i = 0; i < filter_size; ++i) {
            if (random.uniform(0, 1) >= fraction) continue;
            for (std::int64_t m = first; m < std::min(first + block, outputs); ++m)
                weight.values[m * filter_size + i] = 0;
        }
    }
}

}  // namespace espalier
