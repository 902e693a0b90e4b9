#include "engine/conv/schedule.h"

#include <bit>

namespace espalier {
namespace {

constexpr std::int64_t most_rows = 16;
constexpr std::int64_t most_native_rows = 8;
/// conv_band.cl has a loop for each width up to this.
constexpr std::int64_t most_vectors = 10;
constexpr std::int64_t most_members = 1024;

bool is_power_of_two(std::int64_t value, std::int64_t most) {
    return value > 0 && value <= most && std::has_single_bit<std::uint64_t>(value);
}

}  // namespace

std::string_view kernel_name(ConvKernel kernel) {
    return kernel == ConvKernel::dense    ? "dense"
           : kernel == ConvKernel::sparse ? "sparse"
                                          : "sparse_block4";
}

bool can_run(const DeviceInfo& device, const ConvSchedule& schedule) {
    const auto& [kernel, tile, group] = schedule;
    const bool sparse = kernel == ConvKernel::sparse || kernel == ConvKernel::sparse_block4;
    if (!sparse && kernel != ConvKernel::dense) return false;
    if (tile && (!is_power_of_two(tile->rows, most_rows) || tile->vectors < 1 ||
                 tile->vectors > most_vectors || (sparse && tile->rows != block_rows(kernel))))
        return false;
    if (tile && is_native(device) && tile->rows > most_native_rows) return false;
    const bool has_work_groups = !is_native(device) && !is_cpu_with_driver(device);
    return !group || (has_work_groups && is_power_of_two(group->pixels, most_members) &&
                      is_power_of_two(group->slices, most_members / group->pixels));
}

}  // namespace espalier
