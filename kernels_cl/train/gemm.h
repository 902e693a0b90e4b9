// Matrix products by CLBlast, for training in the wide shape.
#pragma once

#include "kernels_cl/device.h"

namespace espalier {

/// Row-major matrices of one size, one after another in a buffer.
struct Matrices {
    Buffer buffer;
    std::int64_t rows;
    std::int64_t columns;
    bool transposed = false;
};

/// product[i] = left[i] * right[i], for `count` matrices.
Launch gemm(Device& device, std::int64_t count, const Matrices& left, const Matrices& right,
            const Buffer& product);

}  // namespace espalier
