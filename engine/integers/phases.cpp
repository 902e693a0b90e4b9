#include "engine/integers/phases.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace espalier {
namespace {

struct AxisPhase {
    WindowAxis axis;
    /// For each tap of the whole, its place in this window; or -1.
    std::vector<std::int64_t> taps;
};

/// `whole` has the transposed layer's output as its input. A window that fits 3 taps round the
/// output is made just that, since filters of that size have a kernel of their own.
AxisPhase phase_along(const WindowAxis& whole, std::int64_t phase, bool is_depthwise) {
    std::vector<std::optional<std::int64_t>> shifts(whole.kernel);
    std::int64_t first = is_depthwise ? -1 : 0;
    std::int64_t last = -first;
    for (std::int64_t tap = 0; tap < whole.kernel; ++tap) {
        const std::int64_t reach = phase + whole.pad_begin - tap * whole.dilation;
        if (reach % whole.stride != 0) continue;
        shifts[tap] = reach / whole.stride;
        first = std::min(first, reach / whole.stride);
        last = std::max(last, reach / whole.stride);
    }
    const std::int64_t outputs = divide_up(whole.input - phase, whole.stride);
    AxisPhase result{{whole.output, outputs, last - first + 1, 1, 1, -first,
                      std::max<std::int64_t>(0, outputs + last - whole.output)}};
    for (const auto& shift : shifts) result.taps.push_back(shift ? *shift - first : -1);
    return result;
}

}  // namespace

std::vector<StridePhase> stride_phases(const ConvShape& shape, const std::vector<float>& weights) {
    const auto& [count, y, x] = shape.planes;
    const bool is_depthwise = shape.groups > 1 && shape.inputs * shape.outputs == 1;
    std::vector<StridePhase> phases;
    for (std::int64_t top = 0; top < std::min(y.stride, y.input); ++top) {
        for (std::int64_t left = 0; left < std::min(x.stride, x.input); ++left) {
            const AxisPhase down = phase_along(y, top, is_depthwise);
            const AxisPhase across = phase_along(x, left, is_depthwise);
            const ConvShape plain{
                {count, down.axis, across.axis}, shape.groups, shape.outputs, shape.inputs};
            std::vector<float> own(plain.weights());
            for (std::int64_t i = 0; i < std::ssize(weights); ++i) {
                const std::int64_t row = down.taps[i / x.kernel % y.kernel];
                const std::int64_t column = across.taps[i % x.kernel];
                if (row < 0 || column < 0) continue;
                own[(i / shape.planes.taps() * down.axis.kernel + row) * across.axis.kernel +
                    column] = weights[i];
            }
            phases.push_back({plain, std::move(own), top, left});
        }
    }
    return phases;
}

}  // namespace espalier
