// Sizes as the kernels take them.
#pragma once

#include "engine/tensor/planes.h"
#include "kernels_cpu/simd/kernels.h"

namespace espalier {

/// It fits, even on a processor of 32 bits, since it is about something in memory.
constexpr simd::Index narrow(std::int64_t size) {
    return static_cast<simd::Index>(size);
}

inline simd::Geometry geometry_of(const Planes& planes) {
    const auto axis = [](const WindowAxis& a) {
        return simd::Axis{narrow(a.input),  narrow(a.output),   narrow(a.kernel),
                          narrow(a.stride), narrow(a.dilation), narrow(a.pad_begin),
                          narrow(a.pad_end)};
    };
    return {narrow(planes.count), axis(planes.y), axis(planes.x)};
}

}  // namespace espalier
