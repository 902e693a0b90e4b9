#include "kernels_cl/tensor/blend.h"

#include "base/arithmetic.h"
#include "kernels_cl/tensor/blend.cl.h"
#include "kernels_cl/tensor/pointwise.h"

namespace espalier {
namespace {

bool changes_nothing(const AxisTaps& taps, std::int64_t inputs) {
    for (std::int64_t i = 0; i < std::ssize(taps); ++i) {
        if (taps[i] != std::vector<Tap>{{i, 1}}) return false;
    }
    return std::ssize(taps) == inputs;
}

/// The last axis goes first: it is the one that is not done in vectors, and most blends enlarge.
std::vector<Blend> axis_by_axis(const Resampling auto& op, Shape shape, float fill) {
    std::vector<Blend> blends;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        AxisTaps taps = axis_taps(op, axis, shape[axis]);
        if (changes_nothing(taps, shape[axis])) continue;
        blends.push_back({lines_along(shape, axis), std::move(taps), fill});
        shape[axis] = std::ssize(blends.back().taps);
    }
    if (blends.empty()) blends.push_back({{.inner = element_count(shape)}, {{{0, 1}}}});
    return blends;
}

Buffer room_for(Device& device, const Blend& unfolding) {
    return device.workspace(element_count({unfolding.output_size()}), Device::Workspace::outer);
}

}  // namespace

Blend transposed(const Blend& blend) {
    Blend result{blend.lines, AxisTaps(blend.lines.length)};
    result.lines.length = std::ssize(blend.taps);
    for (std::int64_t output = 0; output < result.lines.length; ++output) {
        for (const Tap& tap : blend.taps[output])
            result.taps[tap.source].push_back({output, tap.weight});
    }
    return result;
}

std::vector<Blend> blends_of(const Pad& pad, const Shape& input) {
    return axis_by_axis(pad, input, pad.value);
}

std::vector<Blend> blends_of(const Resize& resize, const Shape& input) {
    return axis_by_axis(resize, input, 0);
}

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
    launch.name = "blend";
    return launch;
}

Launch reading_unfolded(Device& device, const std::optional<Blend>& unfolding, const Buffer& x,
                        const BindTo& bind) {
    if (!unfolding) return bind(x);
    const Buffer unfolded = room_for(device, *unfolding);
    const Launch reader = bind(unfolded);
    return in_sequence(reader.name, {blend(device, *unfolding, x, unfolded), reader});
}

Launch writing_unfolded(Device& device, const std::optional<Blend>& unfolding, const Buffer& dx,
                        const BindTo& bind) {
    if (!unfolding) return bind(dx);
    const Buffer unfolded = room_for(device, *unfolding);
    const Launch writer = bind(unfolded);
    return in_sequence(writer.name, {writer, blend(device, transposed(*unfolding), unfolded, dx)});
}

}  // namespace espalier
