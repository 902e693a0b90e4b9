// y = x * scale + shift, then ReLU; each part is optional. One work-item takes a piece of a
// channel.

#include "kernels_cl/device/vector.cl"

__kernel void scale_shift(const __global float* x, const __global float* scales,
                          const __global float* shifts, __global float* y, int length, int relu,
                          int piece) {
    const int channel = get_global_id(1);
    const float scale = scales ? scales[channel] : 1.0f;
    const float shift = shifts ? shifts[channel] : 0.0f;
    x += channel * length;
    y += channel * length;
    FOR_PIECE(i, length, piece, VEC) {
        const floatv value = load_up_to(x + i, length - i) * scale + shift;
        store_up_to(relu ? rectify(value) : value, y + i, length - i);
    }
}
