// Zeroes each value with chance `ratio`, and divides the rest by 1 - ratio. The choice is a hash of
// the step's seed, the layer and the index, so the same launch on dy is the gradient. One work-item
// takes a piece. `y` may be `x`.
//
// If `x` is PART of a batch, the index is that in the whole batch. There each `row` has `others`
// more values, of which `before` come first.

#include "kernels_cl/device/vector.cl"

// MurmurHash3's finaliser.
INLINE uintv mixed(uintv bits) {
    bits = (bits ^ (bits >> 16)) * 0x85ebca6bu;
    bits = (bits ^ (bits >> 13)) * 0xc2b2ae35u;
    return bits ^ (bits >> 16);
}

__kernel void dropout(const __global float* x, __global float* y, const __global uint* seed,
                      int layer, float ratio, int size, int piece, int row, int before,
                      int others) {
    const uintv key = mixed(mixed((uintv)*seed) + (uint)layer);
    FOR_PIECE(i, size, piece, VEC) {
        uintv index = AS_UINTS(i + LANE);
        if (PART) index += index / (uint)row * (uint)others + (uint)before;
        const floatv chance = TO_FLOATS(mixed(mixed(index) + key) >> 8) * 0x1p-24f;
        const floatv kept = load_up_to(x + i, size - i) / (1.0f - ratio);
        store_up_to(chance < ratio ? ZERO : kept, y + i, size - i);
    }
}
