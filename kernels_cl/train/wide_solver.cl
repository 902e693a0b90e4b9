// The steps of refitting's solvers between their products, in the wide shape. trainer/refit/
// layer_fit.cpp has the mathematics. A group has `rows` filters of `size` weights each.
// Defines: WIDTH, of a panel.

#include "kernels_cl/device/team.cl"

// As `Panels::place`.
INLINE int place_of(int matrix, int rows, int columns, int row, int column) {
    return ((matrix * ((columns + WIDTH - 1) / WIDTH) + column / WIDTH) * rows + row) * WIDTH +
           column % WIDTH;
}

INLINE int place_in_product(int filter, int j, int rows, int size) {
    return place_of(filter / rows, (rows + WIDTH - 1) / WIDTH * WIDTH, size, filter % rows, j);
}

// The next product's left side is a, less b and c if there are any. Grid: weights.
__kernel void stage(const __global float* a, const __global float* b, const __global float* c,
                    __global float* left, int count, int rows, int size) {
    const int i = get_global_id(0), filter = i / size;
    if (i >= count) return;
    left[place_of(filter / rows, size, rows, i % size, filter % rows)] =
        b ? a[i] - b[i] - c[i] : a[i];
}

// Grid: weights.
__kernel void move(const __global float* product, const __global float* best, __global float* u,
                   float penalty, int count, int rows, int size) {
    const int i = get_global_id(0);
    if (i >= count) return;
    u[i] += best[i] + penalty * product[place_in_product(i / size, i % size, rows, size)];
}

// A block's key is the bits of its mean worth, which order as the floats do. The sign marks one
// that stays. Of two with the same key, the one with the lower number goes first.
#define STAYS 0x80000000u

// Grid: blocks.
__kernel void weigh(const __global float* u, const __global float* importance,
                    const __global int* starts, const __global int* members, __global uint* keys,
                    int blocks, int size) {
    const int block = get_global_id(0);
    if (block >= blocks) return;
    const int first = starts[block], end = starts[block + 1];
    float sum = 0;
    for (int at = first; at < end; ++at) {
        const int i = members[at];
        sum += importance[i / size] * u[i] * u[i];
    }
    keys[block] = first == end ? STAYS : as_uint(sum / (end - first)) & ~STAYS;
}

// As `BlockRuns`. Grid: runs.
__kernel void spare(__global uint* keys, int runs, int length, int step, int kept) {
    const int run = get_global_id(0);
    if (run >= runs) return;
    keys += run / step * length * step + run % step;
    for (int round = 0; round < kept; ++round) {
        int best = 0, place = -1;
        for (int i = 0; i < length; ++i) {
            const int key = as_int(keys[i * step]);
            if (key < best) continue;
            best = key;
            place = i;
        }
        if (place >= 0) keys[place * step] |= STAYS;
    }
}

// A scope is the layer or a row. The last block that goes from each is found a byte at a time: of
// its key, at a `shift` from 56 to 32, and then of its number. A scope's `search` has what is known
// of the key and of the number, the weights that are still wanted, and those that were at first.
#define BINS 256

// Adds up, by their next byte, the weights of the blocks that match so far. Grid: blocks.
__kernel void tally(const __global uint* keys, const __global int* starts,
                    const __global int4* searches, __global int* bins, int blocks, int each,
                    int shift) {
    const int block = get_global_id(0);
    if (block >= blocks || keys[block] >= STAYS) return;
    const uint2 own = (uint2)(keys[block], block);
    const uint2 apart = own ^ (shift == 56 ? own : as_uint2(searches[block / each].xy));
    const bool in_key = shift >= 32;
    if ((!in_key && apart.x != 0) || (in_key ? apart.x : apart.y) >> shift % 32 >= BINS) return;
    atomic_add(bins + block / each * BINS + ((in_key ? own.x : own.y) >> shift % 32) % BINS,
               starts[block + 1] - starts[block]);
}

// Takes the byte at which there are enough, or else the last, and empties the bins. Grid: scopes.
__kernel void narrow(const __global int* wanted, __global int4* searches, __global int* bins,
                     int scopes, int step, int shift) {
    const int scope = get_global_id(0);
    if (scope >= scopes) return;
    const int all = wanted[step * scopes + scope];
    int4 search = shift == 56 ? (int4)(0, 0, all, all) : searches[scope];
    bins += scope * BINS;
    uint byte = 0;
    int below = 0, sum = 0;
    for (int i = 0; i < BINS; ++i) {
        if (bins[i] > 0 && sum < search.z) {
            byte = i;
            below = sum;
        }
        sum += bins[i];
        bins[i] = 0;
    }
    const int found = as_int(byte << shift % 32);
    searches[scope] = search + (int4)(shift >= 32 ? found : 0, shift >= 32 ? 0 : found, -below, 0);
}

// Grid: weights.
__kernel void project(const __global uint* keys, const __global int* block_of,
                      const __global int4* searches, __global float* z, __global float* u,
                      __global uchar* mask, float shrink, int has_threshold, int count, int each) {
    const int i = get_global_id(0);
    if (i >= count) return;
    const int block = max(block_of[i], 0);
    const int4 last = searches[block / each];
    const uint key = keys[block], last_key = last.x;
    const bool goes = last.w > 0 && (key < last_key || (key == last_key && block <= last.y));
    const float threshold = has_threshold ? as_float(last_key) : 0, worth = as_float(key & ~STAYS);
    const bool live = block_of[i] >= 0 && !goes;
    mask[i] = live;
    z[i] = live ? u[i] * (1 - shrink * (threshold < worth ? threshold / worth : 1)) : 0;
    u[i] -= z[i];
}

// A step of conjugate gradients along p, whose `product` with the curvature has been made. Grid: a
// team for each filter.
__kernel void descend(const __global float* product, const __global uchar* mask, __global float* w,
                      __global float* r, __global float* p, int rows, int size) {
    __local float room[MAX_TEAM];
    const int filter = get_group_id(0);
    mask += filter * size;
    w += filter * size;
    r += filter * size;
    p += filter * size;
#define BENT(j) (mask[j] ? product[place_in_product(filter, j, rows, size)] : 0)
    float before = 0, curve = 0, after = 0;
    FOR_SHARE(j, size) {
        before += r[j] * r[j];
        curve += p[j] * BENT(j);
    }
    before = team_sum(before, room);
    curve = team_sum(curve, room);
    const int moved = before > 0 && curve > 0 ? size : 0;
    FOR_SHARE(j, moved) {
        w[j] -= before / curve * p[j];
        r[j] -= before / curve * BENT(j);
        after += r[j] * r[j];
    }
    after = team_sum(after, room);
    FOR_SHARE(j, moved) p[j] = r[j] + after / before * p[j];
}
