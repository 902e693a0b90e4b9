// y[outer][j][inner] = the sum, over the taps of j, of weight * x[outer][source][inner]; or `fill`
// where j has none. The taps of j are those from starts[j] up to starts[j + 1].

#include "kernels_cl/device/vector.cl"

#define PARAMETERS                                                                           \
    const __global float *x, __global float *y, const __global int *starts,                  \
        const __global int *sources, const __global float *weights, int inputs, int outputs, \
        int inner, float fill, int count, int piece

// One work-item takes a piece of the `count` rows of `inner`, a vector at a time.
__kernel void blend_rows(PARAMETERS) {
    FOR_PIECE(row, count, piece, 1) {
        const __global float* block = x + row / outputs * inputs * inner;
        const int first = starts[row % outputs];
        const int end = starts[row % outputs + 1];
        for (int i = 0; i < inner; i += VEC) {
            floatv sum = first == end ? fill : 0.0f;
            for (int tap = first; tap < end; ++tap)
                sum += weights[tap] * load_up_to(block + sources[tap] * inner + i, inner - i);
            store_up_to(sum, y + row * inner + i, inner - i);
        }
    }
}

// One work-item takes a piece of the `count` elements: for short rows, and for the wide shape.
__kernel void blend_elements(PARAMETERS) {
    const int start = get_global_id(0) * piece;
    int i = start % inner;
    int j = start / inner % outputs;
    int block = start / inner / outputs;
    FOR_PIECE(element, count, piece, 1) {
        float sum = 0.0f;
        for (int tap = starts[j]; tap < starts[j + 1]; ++tap)
            sum += weights[tap] * x[(block * inputs + sources[tap]) * inner + i];
        // A copy keeps every bit, since it may be of a word of bytes.
        const int first = starts[j], taps = starts[j + 1] - first;
        ((__global uint*)y)[element] =
            taps == 0 ? as_uint(fill)
            : taps == 1 && weights[first] == 1.0f
                ? ((const __global uint*)x)[(block * inputs + sources[first]) * inner + i]
                : as_uint(sum);
        if (++i < inner) continue;
        i = 0;
        if (++j < outputs) continue;
        j = 0;
        ++block;
    }
}
