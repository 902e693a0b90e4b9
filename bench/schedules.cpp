// For tuning the defaults of engine/conv/routine.cpp and wide_schedule.cpp: times convolutions
// under many schedules, and prints CSV. Each argument is a layer, as in layer.h.

#include <fmt/core.h>

#include "bench/layer.h"
#include "engine/fastest.h"
#include "engine/weighted.h"
#include "runtime/open_engine.h"
#include "runtime/tuner.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

std::vector<std::optional<WorkGroup>> work_groups(const DeviceInfo& device) {
    if (!device.wide()) return {std::nullopt};
    const std::int64_t most = std::min<std::int64_t>(256, device.max_work_group);
    std::vector<std::optional<WorkGroup>> groups;
    for (const std::int64_t pixels : {8, 16, 32, 128}) {
        for (std::int64_t slices = 1; pixels * slices <= most; slices *= 2)
            groups.emplace_back(WorkGroup{pixels, slices});
    }
    return groups;
}

void time_schedules(Engine& engine, const std::string& text) {
    const BenchLayer layer = parse_layer(text);
    const ConvShape& shape = layer.shape;
    const DeviceInfo& device = engine.info();
    Random random(1);
    const Buffer x = engine.upload(noise(layer.input, random).values);
    const Buffer y = engine.allocate(layer.weight[0] * shape.planes.output_pixels());
    for (const auto& [kernel, zeros] : {std::pair{ConvKernel::dense, 0.0},
                                        {ConvKernel::sparse, 0.9},
                                        {ConvKernel::sparse_block4, 0.8}}) {
        if (runs_depthwise(shape) && kernel != ConvKernel::dense) continue;
        Tensor weights = noise(layer.weight, random);
        zero_at_random(weights, zeros, random, std::max<std::int64_t>(1, block_rows(kernel)));
        const auto time = [&](const ConvSchedule& schedule, const PackedWeights& packed,
                              bool usual) {
            const Launch launch = engine.conv({shape, schedule, x, packed, {}, y});
            const auto [rows, vectors] = schedule.tile.value_or(Tile{});
            const auto [pixels, slices] = schedule.work_group.value_or(WorkGroup{});
            fmt::print("\"{}\",{},{},{},{},{},{:d},{:.4f}\n", text, kernel_name(schedule.kernel),
                       rows, vectors, pixels, slices, usual, least_ms(engine, {&launch, 1}, 4)[0]);
        };
        const ConvSchedule usual =
            spelled_out(device, {.shape = shape, .routine = routine_for(device, shape)}, {kernel});
        time(usual, pack_for(engine, shape, weights.values, usual), true);
        for (const std::int64_t rows : {1, 4, 8, 16}) {
            const ConvSchedule narrow{kernel, Tile{rows, 1}};
            const bool lone = kernel == ConvKernel::dense && rows == 1;
            if (!can_run(device, narrow) || lone != runs_depthwise(shape)) continue;
            const PackedWeights packed = pack_for(engine, shape, weights.values, narrow);
            for (const std::int64_t vectors : {1, 2, 4, 8}) {
                for (const std::optional<WorkGroup>& group : work_groups(device)) {
                    const ConvSchedule schedule{kernel, Tile{rows, vectors}, group};
                    if (rows * vectors > 64 || !can_run(device, schedule)) continue;
                    time(schedule,
                         device.wide() ? packed : pack_for(engine, shape, weights.values, schedule),
                         false);
                }
            }
        }
        std::fflush(stdout);
    }
}

}  // namespace
}  // namespace espalier

int main(int argc, char** argv) try {
    espalier::prepare_engines();
    const auto engine = espalier::open_engine();
    fmt::print("layer,kernel,rows,vectors,pixels,slices,default,ms\n");
    for (int i = 1; i < argc; ++i) espalier::time_schedules(*engine, argv[i]);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
