// Tells a wide kernel what its activations are.
#pragma once

#include "kernels_cl/tensor/planes.h"

namespace espalier {

/// What window.cl and elements.cl need.
inline Defines wide_defines(const Planes& planes, const Buffer& x, const Buffer& y,
                            const Buffer& residual = {}) {
    const auto type = [](const Buffer& buffer) {
        return buffer.element == Element::float32   ? "float"
               : buffer.element == Element::float16 ? "half"
                                                    : "uint";
    };
    Defines defines = window_defines(planes).set("X", type(x)).set("Y", type(y));
    if (residual) defines.set("R", type(residual));
    defines.wide = true;
    return defines;
}

}  // namespace espalier
