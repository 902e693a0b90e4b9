// For tuning kernels: convolutions one at a time, dense and at several sparsities, and then where a
// training step of the reference network goes. The costs in runtime/kernel_choice.cpp come from
// here.

#include <fmt/core.h>

#include "base/error.h"
#include "kernels_cl/packed_conv.h"
#include "kernels_cl/train/conv.h"
#include "runtime/timing.h"
#include "tests/support/networks.h"
#include "trainer/learner.h"

namespace espalier {
namespace {

/// The launches take turns, so that a change in the machine's speed touches all alike.
std::vector<double> median_ms(Device& device, const std::vector<Launch>& launches) {
    std::vector<std::vector<double>> samples(launches.size());
    for (int round = 0; round < 41; ++round) {
        const std::vector<Interval> times = device.profile(launches);
        for (std::size_t i = 0; i < times.size(); ++i) samples[i].push_back(times[i].ms);
    }
    std::vector<double> medians;
    medians.reserve(samples.size());
    for (const std::vector<double>& times : samples) medians.push_back(percentile(times, 50));
    return medians;
}

void time_layer(Device& device, const Shape& input, std::int64_t outputs, std::int64_t kernel,
                std::int64_t stride) {
    Random random(1);
    const Tensor weights = noise({outputs, input[1], kernel, kernel}, random);
    const ConvShape shape =
        conv_shape(Conv{uniform_window(2, kernel, stride, kernel / 2)}, input, weights.shape);
    const Buffer x = device.upload(noise(input, random).values);
    const Buffer w = device.upload(weights.values);
    const Buffer y = device.allocate(outputs * shape.planes.output_pixels());
    std::vector launches{
        conv_dense(device, shape, x, w, {}, y),
        conv_input_gradient(device, shape, y, w, device.allocate(x.size)),
        conv_weight_gradient(device, shape, x, y, device.allocate(w.size)),
        gains_from_packing(device, shape)
            ? conv_packed(device, shape, x, pack_dense(device, shape, weights.values), {}, y)
            : conv_dense(device, shape, x, w, {}, y)};
    for (const std::int64_t rows : {1, 4}) {
        for (const double zeros : {rows == 1 ? 0.65 : 0.35, 0.8, 0.9}) {
            Tensor pruned = weights;
            zero_at_random(pruned, zeros, random, rows);
            launches.push_back(conv_packed(device, shape, x,
                                           pack_sparse(device, shape, pruned.values, rows), {}, y));
        }
    }
    const std::vector<double> ms = median_ms(device, launches);
    fmt::print("{:<14}{:>4} {}x{}/{} {:8.3f}", format_shape(input), outputs, kernel, kernel, stride,
               ms[3]);
    const double megaflops = 2e-6 * static_cast<double>(w.size * shape.planes.output_pixels());
    for (std::size_t i = 0; i < 4; ++i) fmt::print("{:6.0f}", megaflops / ms[i]);
    for (std::size_t i = 4; i < ms.size(); ++i) fmt::print("{:6.2f}", ms[3] / ms[i]);
    fmt::print("\n");
}

void time_training_step(Device& device) {
    Random random(1);
    const Batch batch{{noise({64, 1, 28, 28}, random)}, std::vector<std::int32_t>(64)};
    const Graph network = reference_network();
    Learner learner(device, network, shapes_of(batch.inputs), {});
    learner.start(network, {});
    learner.present(batch);
    const std::vector<Launch>& launches = learner.passes().launches;
    const std::vector<double> ms = median_ms(device, launches);
    double total = 0;
    for (std::size_t i = 0; i < ms.size(); ++i) {
        fmt::print("{:<40}{:8.3f}\n", launches[i].name, ms[i]);
        total += ms[i];
    }
    fmt::print("{:<40}{:8.3f} ms\n", "a training step at batch 64", total);
}

}  // namespace
}  // namespace espalier

int main() try {
    using namespace espalier;
    pin_pocl_threads();
    Device device(choose_device(list_devices()));
    fmt::print("{}\n{:33}{:>24}{:>18}{:>18}\n", device.info().name, "", "dense GFLOP/s",
               "sparse, speed-up", "block4, speed-up");
    fmt::print(
        "input      outputs window      ms     y    dx    dw infer   65%   80%   90%   35%   80%   "
        "90%\n");
    time_layer(device, {64, 16, 14, 14}, 32, 3, 1);
    time_layer(device, {64, 32, 14, 14}, 32, 3, 1);
    time_layer(device, {64, 64, 7, 7}, 64, 3, 1);
    time_layer(device, {1, 64, 56, 56}, 64, 3, 1);
    time_layer(device, {1, 64, 56, 56}, 128, 3, 2);
    time_layer(device, {1, 256, 14, 14}, 256, 3, 1);
    time_layer(device, {1, 512, 7, 7}, 512, 3, 1);
    time_layer(device, {1, 256, 28, 28}, 256, 1, 1);
    time_layer(device, {1, 512, 1, 1}, 1000, 1, 1);
    time_layer(device, {1, 8, 128, 128}, 8, 3, 1);
    fmt::print("\n");
    time_training_step(device);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
