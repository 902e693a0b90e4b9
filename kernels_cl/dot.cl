// A linear layer on one sample, in the vector shape: the vectors run over the inputs. One work-item
// takes a `piece` of the outputs, ROWS at a time. Defines: those of epilogue.cl.

#include "kernels_cl/epilogue.cl"
#include "kernels_cl/vector.cl"

#define ROWS 4
#define FOR_ROWS(r) UNROLL for (int r = 0; r < ROWS; ++r)

__kernel void dot_products(const __global float* x, const __global float* weights,
                           __global float* y, int inputs, int outputs, int piece,
                           EPILOGUE_PARAMETERS) {
    FOR_PIECE(m, outputs, piece, ROWS) {
        floatv sums[ROWS];
        FOR_ROWS(r) sums[r] = ZERO;
        // Rows past the last repeat it, and are dropped.
        for (int c = 0; c < inputs; c += VEC) {
            const floatv seen = load_up_to(x + c, inputs - c);
            FOR_ROWS(r)
            sums[r] +=
                seen * load_up_to(weights + min(m + r, outputs - 1) * inputs + c, inputs - c);
        }
        FOR_ROWS(r) {
            if (m + r < outputs) FINISH(sum_lanes(sums[r]) + BIAS_OF(m + r), m + r, y, m + r, 1);
        }
    }
}
