// A linear layer on one sample, in the vector shape. One work-item makes ROWS outputs, and its
// lanes share the inputs. Defines: those of epilogue.cl; ROWS.

#include "kernels_cl/tensor/epilogue.cl"

#define FOR_ROWS(r) UNROLL for (int r = 0; r < ROWS; ++r)

__kernel void dot_products(const __global float* x, const __global float* weights,
                           __global float* y, int inputs, int outputs, EPILOGUE_PARAMETERS) {
    const int first = get_global_id(0) * ROWS;
    // Rows past the last repeat it, and are dropped.
    const __global float* rows[ROWS];
    FOR_ROWS(r) rows[r] = weights + min(first + r, outputs - 1) * inputs;
    floatv shares[ROWS];
    FOR_ROWS(r) shares[r] = ZERO;
    const int whole = inputs / VEC * VEC;
    for (int c = 0; c < whole; c += VEC) FOR_ROWS(r) shares[r] += LOAD(x + c) * LOAD(rows[r] + c);
    if (whole < inputs) {
        const floatv seen = load_up_to(x + whole, inputs - whole);
        FOR_ROWS(r) shares[r] += seen * load_up_to(rows[r] + whole, inputs - whole);
    }
    float sums[ROWS];
    FOR_ROWS(r) sums[r] = sum_lanes(shares[r]);
    NO_UNROLL for (int m = first; m < min(first + ROWS, outputs); ++m) {
        FINISH(sums[m - first] + BIAS_OF(m), m, y, m, 1);
    }
}
