#include "kernels_cl/tensor/blend.h"

#include "base/arithmetic.h"
#include "kernels_cl/tensor/blend.cl.h"
#include "kernels_cl/tensor/pointwise.h"

namespace espalier {

Launch blend(Device& device, const Blend& blend, const Buffer& x, const Buffer& y) {
    std::vector<cl_int> starts{0};
    std::vector<cl_int> sources;
    std::vector<float> weights;
    for (const std::vector<Tap>& taps : blend.taps) {
        for (const Tap& tap : taps) {
            sources.push_back(static_cast<cl_int>(tap.source));
            weights.push_back(tap.weight);
        }
        starts.push_back(static_cast<cl_int>(sources.size()));
    }
    const std::int64_t size = element_count({blend.output_size()});
    const bool by_rows = !device.wide() && blend.lines.inner >= device.lanes();
    const std::int64_t unit = by_rows ? blend.lines.inner : 1;
    const std::int64_t piece = divide_up(piece_size(device, size, device.lanes()), unit);
    // A padded or unfolded denormal must stay what it is, for the pool that may select it.
    Launch launch = device.bind(
        blend_cl, by_rows ? "blend_rows" : "blend_elements", {.flush_denormals = false},
        {divide_up(size / unit, piece)},
        {x, y, device.upload(starts), device.upload(sources), device.upload(weights),
         blend.lines.length, blend.taps.size(), blend.lines.inner, blend.fill, size / unit, piece});
    return renamed("blend", std::move(launch));
}

}  // namespace espalier
