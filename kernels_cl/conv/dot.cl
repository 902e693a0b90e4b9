// A linear layer on one sample. One team makes ROWS outputs, and its members and their lanes share
// the inputs, so neighbours read neighbouring weights. Defines: those of epilogue.cl; ROWS.

#include "kernels_cl/conv/epilogue.cl"
#include "kernels_cl/device/team.cl"

#define FOR_ROWS(r) UNROLL for (int r = 0; r < ROWS; ++r)

__kernel void dot_products(const __global float* x, const __global float* weights,
                           __global float* y, int inputs, int outputs, EPILOGUE_PARAMETERS) {
    __local float room[MAX_TEAM];
    const int first = get_group_id(0) * ROWS;
    // Rows past the last repeat it, and are dropped.
    const __global float* rows[ROWS];
    FOR_ROWS(r) rows[r] = weights + min(first + r, outputs - 1) * inputs;
    floatv shares[ROWS];
    FOR_ROWS(r) shares[r] = ZERO;
    const int whole = inputs / VEC * VEC;
    FOR_SHARE(c, whole) FOR_ROWS(r) shares[r] += LOAD(x + c) * LOAD(rows[r] + c);
    if (whole < inputs) {
        const floatv seen = load_up_to(x + whole, inputs - whole);
        FOR_ROWS(r) shares[r] += seen * load_up_to(rows[r] + whole, inputs - whole);
    }
    float sums[ROWS];
    FOR_ROWS(r) sums[r] = team_sum(shares[r], room);
    NO_UNROLL for (int m = first; TEAM_RANK == 0 && m < min(first + ROWS, outputs); ++m) {
        FINISH(sums[m - first] + BIAS_OF(m), m, y, m, 1);
    }
}
