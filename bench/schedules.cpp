// For tuning the defaults of engine/conv/routine.cpp: times convolutions under every schedule that
// the device can run, and prints CSV. Each argument is a layer, as in layer.h.

#include <fmt/core.h>

#include "bench/layer.h"
#include "engine/fastest.h"
#include "engine/weighted.h"
#include "runtime/open_engine.h"
#include "tests/support/networks.h"

namespace espalier {
namespace {

std::vector<std::optional<WorkGroup>> work_groups(const DeviceInfo& device) {
    if (!device.wide()) return {std::nullopt};
    std::vector<std::optional<WorkGroup>> groups;
    for (const std::int64_t pixels : {16, 32, 64, 128}) {
        for (std::int64_t slices = 1; pixels * slices <= 512; slices *= 2)
            groups.emplace_back(WorkGroup{pixels, slices});
    }
    return groups;
}

void time_schedules(Engine& engine, const std::string& text) {
    const auto [input, weight, shape] = parse_layer(text);
    Random random(1);
    const Buffer x = engine.upload(noise(input, random).values);
    const Buffer y = engine.allocate(weight[0] * shape.planes.output_pixels());
    for (const auto& [kernel, zeros] : {std::pair{ConvKernel::dense, 0.0},
                                        {ConvKernel::sparse, 0.9},
                                        {ConvKernel::sparse_block4, 0.8}}) {
        Tensor weights = noise(weight, random);
        zero_at_random(weights, zeros, random, std::max<std::int64_t>(1, block_rows(kernel)));
        const Tile usual_tile = tile_for(engine.info(), shape, {kernel});
        const WorkGroup usual_group = work_group_for(engine.info(), shape, {kernel});
        for (const std::int64_t rows : {1, 4, 8, 16}) {
            for (const std::int64_t vectors : {1, 2, 3, 4}) {
                ConvSchedule schedule{kernel, Tile{rows, vectors}};
                if (!can_run(engine.info(), schedule) ||
                    rows > std::max<std::int64_t>(4, shape.outputs))
                    continue;
                const PackedWeights packed = pack_for(engine, shape, weights.values, schedule);
                for (const std::optional<WorkGroup>& group : work_groups(engine.info())) {
                    schedule.work_group = group;
                    const Launch launch = engine.conv({shape, schedule, x, packed, {}, y});
                    const auto [pixels, slices] = group.value_or(WorkGroup{});
                    fmt::print(
                        "\"{}\",{},{},{},{},{},{:d},{:.4f}\n", text, kernel_name(kernel), rows,
                        vectors, pixels, slices,
                        schedule.tile == usual_tile && group.value_or(usual_group) == usual_group,
                        least_ms(engine, {&launch, 1}, 4)[0]);
                }
            }
        }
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
