// Matrix products by CLBlast, for training.
#pragma once

#include "kernels_cl/device/device.h"
#include "kernels_cl/train/conv/tuning.h"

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

/// Whether they are none, or have every name that CLBlast needs, with a value in range.
bool is_usable(const GemmParameters& parameters);

/// Those in force. They belong to the process, and last until they are set again.
GemmParameters gemm_parameters(const Device& device);
void set_gemm_parameters(const Device& device, const GemmParameters& parameters);

}  // namespace espalier
