#include "engine/tensor/blend.h"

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

}  // namespace espalier
