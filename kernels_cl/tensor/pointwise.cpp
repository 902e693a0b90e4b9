#include "kernels_cl/tensor/pointwise.h"

#include <algorithm>
#include <bit>

#include "base/arithmetic.h"
#include "kernels_cl/tensor/pointwise.cl.h"
#include "kernels_cl/tensor/row_sums.cl.h"
#include "kernels_cl/tensor/standardize.cl.h"

namespace espalier {

std::int64_t piece_size(const Device& device, std::int64_t count, std::int64_t step) {
    if (device.wide()) return 1;
    // Several pieces for each compute unit even out their finishing times; a floor on the steps in
    // a piece hides the cost of starting it.
    constexpr std::int64_t pieces_a_unit = 8;
    constexpr std::int64_t fewest_steps = 32;
    return step * std::max(fewest_steps,
                           divide_up(count, step * pieces_a_unit * device.info().compute_units));
}

Launch scale_shift(Device& device, Rows rows, const Buffer& x, const Buffer& scale,
                   const Buffer& shift, bool relu, const Buffer& y) {
    const std::int64_t piece = piece_size(device, rows.count * rows.length, device.lanes());
    return device.bind(pointwise_cl, "scale_shift", {}, {divide_up(rows.length, piece), rows.count},
                       {x, scale, shift, y, rows.length, relu, piece});
}

Launch standardize(Device& device, Rows rows, float epsilon, const Buffer& x, const Buffer& y) {
    return device.bind(standardize_cl, "standardize", {}, {.x = rows.count, .teams = true},
                       {x, y, rows.length, epsilon});
}

Launch row_sums(Device& device, Rows rows, const Buffer& x, float factor, const Buffer& sums) {
    // A large team would spend a short row's time on adding up its shares.
    const auto members = std::clamp<std::int64_t>(
        static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(rows.length / 4)), 8,
        shared::WIDE_TEAM);
    return device.bind(row_sums_cl, "row_sums", {},
                       {.x = rows.count, .teams = true, .work_group = {members, 1}},
                       {x, sums, rows.length, factor});
}

}  // namespace espalier
