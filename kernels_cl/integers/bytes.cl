// The layers of an int8 model that have no weights, in the wide shape. One work-item makes a word.

#include "kernels_cl/wide/levels.cl"

// A device need not divide exactly. So a product gives the byte to within one, and `edges`, which
// has the least float of each byte, settles it.
__kernel void to_bytes(const __global float* x, const __global float* edges, __global uint* y,
                       int channels, int length, float inverse, int zero_point) {
    const int i = get_global_id(0), row = get_global_id(1);
    if (i >= length) return;
    uint word = 0;
    UNROLL for (int r = 0; r < 4; ++r) {
        const float value = 4 * row + r < channels ? x[(4 * row + r) * length + i] : 0.0f;
        const int guess = convert_int(clamp(rint(value * inverse) + zero_point, 1.0f, 254.0f));
        const int byte = value != value             ? zero_point
                         : value < edges[guess]     ? guess - 1
                         : value < edges[guess + 1] ? guess
                                                    : guess + 1;
        word |= (uint)byte << 8 * r;
    }
    y[row * length + i] = word;
}

__kernel void to_floats(const __global uint* x, __global float* y, int channels, int length,
                        float scale, int zero_point) {
    const int i = get_global_id(0), row = get_global_id(1);
    if (i >= length) return;
    float values[4];
    vstore4(levels_in(x[row * length + i], zero_point) * scale, 0, values);
    UNROLL for (int r = 0; r < 4; ++r) {
        if (4 * row + r < channels) y[(4 * row + r) * length + i] = values[r];
    }
}

__kernel void add(const __global uint* x, const __global uint* other, __global uint* y, int count,
                  int16 ending_words) {
    UNPACK(ByteEnding, ending, int16);
    const int i = get_global_id(0);
    if (i < count) y[i] = added(levels_in(x[i], ending.own.zero_point), other[i], ending);
}

__kernel void look_up(const __global uint* x, const __global uchar* table, __global uint* y,
                      int count, int from, int to) {
    const int i = get_global_id(0);
    if (i < count) y[to + i] = table ? looked_up(x[from + i], table) : x[from + i];
}

// A run is the five numbers of a `ByteRun`. One work-item moves a byte. Grid: bytes, runs.
__kernel void move(const __global uchar* x, const __global uchar* table, const __global int* runs,
                   __global uchar* y) {
    const __global int* run = runs + 5 * get_global_id(1);
    const int i = get_global_id(0);
    if (i >= run[4]) return;
    const uchar byte = x[run[0] + i * run[1]];
    y[run[2] + i * run[3]] = table ? table[byte] : byte;
}

// Taps are listed for each output in depth, each row and each column: a source, and a weight's
// bits.
#define FOR_TAPS(tap, output) for (int tap = starts[output]; tap < starts[(output) + 1]; ++tap)

__kernel void blend(const __global uint* x, const __global int* starts, const __global int2* taps,
                    __global uint* y, int count, int depth, int height, int width, int layers,
                    int rows, int columns, int zero_point, float factor, int4 levels_words) {
    UNPACK(Levels, levels, int4);
    const int i = get_global_id(0);
    if (i >= count) return;
    x += i / columns / rows / layers * depth * height * width;
    float4 sum = 0.0f;
    FOR_TAPS(across, layers + rows + i % columns) {
        float4 line = 0.0f;
        FOR_TAPS(down, layers + i / columns % rows) {
            float4 pixel = 0.0f;
            FOR_TAPS(deep, i / columns / rows % layers) {
                const uint word =
                    x[(taps[deep].x * height + taps[down].x) * width + taps[across].x];
                pixel += as_float(taps[deep].y) * levels_in(word, zero_point);
            }
            line += as_float(taps[down].y) * pixel;
        }
        sum += as_float(taps[across].y) * line;
    }
    y[i] = word_of(sum * factor, levels);
}
