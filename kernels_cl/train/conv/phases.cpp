#include "kernels_cl/train/conv/phases.h"

#include <algorithm>
#include <numeric>

#include "base/arithmetic.h"
#include "kernels_cl/train/conv/interleave.cl.h"

namespace espalier {
namespace {

struct AxisPhases {
    /// The window over dy.
    WindowAxis window;
    /// The positions, modulo the stride, that some tap reaches.
    std::vector<std::int64_t> residues;
    /// For each tap of the convolution: its index in `residues`, and its place in `window`.
    std::vector<std::int64_t> phases, places;
};

AxisPhases phases_along(const WindowAxis& axis) {
    AxisPhases along;
    std::vector<std::int64_t> shifts;
    for (std::int64_t tap = 0; tap < axis.kernel; ++tap) {
        const std::int64_t reach = tap * axis.dilation - axis.pad_begin;
        const std::int64_t residue = (reach % axis.stride + axis.stride) % axis.stride;
        along.phases.push_back(std::ranges::find(along.residues, residue) - along.residues.begin());
        if (along.phases.back() == std::ssize(along.residues)) along.residues.push_back(residue);
        shifts.push_back((residue - reach) / axis.stride);
    }
    const std::int64_t first = shifts.back();
    const std::int64_t last = shifts.front();
    std::int64_t spacing = 0;
    for (const std::int64_t shift : shifts) spacing = std::gcd(spacing, shift - first);

    WindowAxis& window = along.window;
    window.input = axis.output;
    window.output = divide_up(axis.input, axis.stride);
    window.dilation = std::max<std::int64_t>(1, spacing);
    window.kernel = (last - first) / window.dilation + 1;
    window.pad_begin = -first;
    window.pad_end = window.output + last - window.input;
    for (const std::int64_t shift : shifts)
        along.places.push_back((shift - first) / window.dilation);
    return along;
}

}  // namespace

bool has_compact_phases(const Planes& planes) {
    constexpr std::int64_t most_places_a_tap = 4;
    return std::ranges::all_of(std::array{planes.y, planes.x}, [](const WindowAxis& axis) {
        const AxisPhases along = phases_along(axis);
        return std::ssize(along.residues) * along.window.kernel <= most_places_a_tap * axis.kernel;
    });
}

Phases phases_of(const ConvShape& shape, LiveWeights live) {
    const AxisPhases y = phases_along(shape.planes.y);
    const AxisPhases x = phases_along(shape.planes.x);
    const std::int64_t across = std::ssize(x.residues);
    const std::int64_t count = std::ssize(y.residues) * across;
    const ConvShape turned{{shape.planes.count, y.window, x.window},
                           shape.groups,
                           shape.outputs,
                           count * shape.inputs};
    Phases phases{{turned, std::vector<std::int32_t>(element_count({turned.weights()}))},
                  std::vector<std::int32_t>(shape.planes.y.stride * shape.planes.x.stride, -1)};
    for (std::int32_t phase = 0; phase < count; ++phase) {
        phases.numbers[y.residues[phase / across] * shape.planes.x.stride +
                       x.residues[phase % across]] = phase;
    }

    std::vector<std::int64_t> tap_places;
    for (std::size_t ky = 0; ky < y.places.size(); ++ky) {
        for (std::size_t kx = 0; kx < x.places.size(); ++kx) {
            tap_places.push_back((y.phases[ky] * across + x.phases[kx]) * shape.inputs *
                                     turned.filter_size() +
                                 y.places[ky] * x.window.kernel + x.places[kx]);
        }
    }
    std::int32_t source = 0;
    for (std::int64_t output = 0; output < shape.groups * shape.outputs; ++output) {
        for (std::int64_t input = 0; input < shape.inputs; ++input) {
            const std::int64_t first =
                (output / shape.outputs * turned.outputs + input) * turned.filter_size() +
                output % shape.outputs * turned.planes.taps();
            for (const std::int64_t place : tap_places) {
                if (live.empty() || live[source] != 0)
                    phases.conv.sources[first + place] = source + 1;
                ++source;
            }
        }
    }
    return phases;
}

Launch interleave(Device& device, const ConvShape& shape, const Phases& phases,
                  const Buffer& outputs, const Buffer& dx) {
    const Planes& planes = shape.planes;
    return device.bind(interleave_cl, "interleave",
                       Defines{}.set("STRIDE_Y", planes.y.stride).set("STRIDE_X", planes.x.stride),
                       device.wide() ? Grid{planes.input_pixels(), shape.inputs, shape.groups}
                                     : Grid{shape.inputs, shape.groups},
                       {outputs, device.upload(phases.numbers), dx, planes.count, planes.y.input,
                        planes.x.input, phases.conv.shape.outputs});
}

}  // namespace espalier
