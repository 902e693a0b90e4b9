// For tuning kernels: convolutions one at a time, dense and at several sparsities, in inference and
// in training. The costs in engine/conv/kernel_choice.cpp and kernels_cl/train/conv/listed_conv.cpp
// come from here. Each argument is a layer, as in layer.h.

#include <fmt/core.h>

#include "bench/layer.h"
#include "engine/weighted.h"
#include "kernels_cl/opencl_engine.h"
#include "kernels_cl/train/conv/conv.h"
#include "runtime/open_engine.h"
#include "runtime/timing.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

/// The launches take turns, so that a change in the machine's speed touches all alike.
std::vector<double> median_ms(Device& device, const std::vector<Launch>& launches) {
    std::vector<std::vector<double>> samples(launches.size());
    for (int round = 0; round < 15; ++round) {
        const std::vector<Interval> times = device.profile(launches);
        for (std::size_t i = 0; i < times.size(); ++i) samples[i].push_back(times[i].ms);
    }
    std::vector<double> medians;
    medians.reserve(samples.size());
    for (const std::vector<double>& times : samples) medians.push_back(percentile(times, 50));
    return medians;
}

void time_layer(Device& device, const std::string& layer) {
    const BenchLayer parsed = parse_layer(layer);
    const ConvShape& shape = parsed.shape;
    Random random(1);
    const Tensor weights = noise(parsed.weight, random);
    const Buffer x = device.upload(noise(parsed.input, random).values);
    const Buffer w = device.upload(weights.values);
    const Buffer y = device.allocate(parsed.weight[0] * shape.planes.output_pixels());
    const Buffer dx = device.allocate(x.size());
    const Buffer dw = device.allocate(w.size());
    std::vector<Launch> launches;
    const auto add_passes = [&](const Launch& inference, LiveWeights live) {
        launches.insert(launches.end(),
                        {inference, conv_forward(device, shape, x, w, {}, y, {live}),
                         conv_input_gradient(device, shape, y, w, dx, {live}),
                         conv_weight_gradient(device, shape, x, y, dw, {live})});
    };
    const auto inference = [&](const ConvSchedule& schedule, const Tensor& values) {
        return device.conv(
            {shape, schedule, x, pack_for(device, shape, values.values, schedule), {}, y});
    };
    add_passes(inference({}, weights), {});
    for (const auto& [rows, zeros] : {std::pair{1, 0.7}, {1, 0.9}, {4, 0.35}, {4, 0.8}}) {
        Tensor pruned = weights;
        zero_at_random(pruned, zeros, random, rows);
        std::vector<std::uint8_t> live;
        for (const float value : pruned.values) live.push_back(value != 0 ? 1 : 0);
        add_passes(inference({sparse_kernel(rows)}, pruned), live);
    }
    const std::vector<double> ms = median_ms(device, launches);
    fmt::print("{:<20}{:8.3f}", layer, ms[1]);
    for (std::size_t i = 0; i < 4; ++i)
        fmt::print("{:5.0f}", 2e-6 * static_cast<double>(shape.macs()) / ms[i]);
    for (std::size_t i = 4; i < ms.size(); ++i)
        fmt::print("{}{:4.1f}", i % 4 == 0 ? "  " : "", ms[i % 4] / ms[i]);
    fmt::print("\n");
}

}  // namespace
}  // namespace espalier

int main(int argc, char** argv) try {
    using namespace espalier;
    prepare_engines();
    OpenClEngine device(choose_device(list_devices()));
    fmt::print("{}\nin fours: inference, forward, input gradient, weight gradient\n",
               device.info().name);
    fmt::print("{:<20}{:>8}{:>20}{:>18}{:>18}{:>18}{:>18}\n", "layer", "ms", "dense GFLOP/s",
               "speed-up at 70%", "90%", "35% block4", "80% block4");
    std::vector<std::string> layers(argv + 1, argv + argc);
    if (layers.empty()) {
        layers = {"64,32,14,32,3,1",  "64,64,7,64,3,1",   "32,64,32,64,3,1", "32,64,32,128,3,2",
                  "32,256,8,256,3,1", "32,512,4,512,3,1", "4,16,128,16,3,1", "1,64,56,64,3,1",
                  "1,256,28,256,1,1", "64,512,1,1000,1,1"};
    }
    for (const std::string& layer : layers) time_layer(device, layer);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
