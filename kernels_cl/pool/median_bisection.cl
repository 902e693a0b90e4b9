// The median of any window, on its own: for those that overlap too little to share work. A team
// copies a window's keys to its scratch, and finds the median's key a bit at a time by counting.
// Defines: those of median.cl.

#include "kernels_cl/device/team.cl"
#include "kernels_cl/pool/median.cl"

// How many elements a stable sort puts before one with this key at this tap. `keys` is filled to
// whole vectors with NAN_KEY.
INLINE int count_before(const __global int* keys, int taps, int key, int tap, __local int* room) {
    intv count = 0;
    FOR_SHARE(i, taps) {
        const intv seen = LOAD(keys + i);
        count = count_if(count,
                         tap == 0 ? seen < key : (seen < key) | ((seen == key) & (i + LANE < tap)));
    }
    return team_count(count, room);
}

// Each member reads back only the keys that it wrote.
INLINE void copy_keys(const __global float* plane, Planes p, Window w, int top, int left,
                      __global int* keys) {
#if WIDE
    FOR_SHARE(tap, w.height * w.width) {
        keys[tap] = key_at(plane, p, top + tap / w.width * w.dilation_y,
                           left + tap % w.width * w.dilation_x);
    }
#else
    for (int y = 0; y < w.height; ++y) {
        for (int x = 0; x < w.width; ++x) {
            *keys++ = key_at(plane, p, top + y * w.dilation_y, left + x * w.dilation_x);
        }
    }
    STORE((intv)NAN_KEY, keys);
#endif
}

__kernel void median_bisection(const __global float* x, __global float* y, __global int* traces,
                               __global int* scratch, int16 p_words, int8 w_words, int piece) {
    UNPACK(Planes, p, int16);
    UNPACK(Window, w, int8);
    __local int room[MAX_TEAM];
    const int taps = w.height * w.width;
    __global int* keys = scratch + get_group_id(0) * (taps + VEC);
    const int first = get_group_id(0) * piece;
    for (int output = first; output < min(first + piece, output_pixels(p)); ++output) {
        const Place at = place_of(output, p.out_height, p.out_width);
        const int top = at.y * w.stride_y - p.pad_top;
        const int left = at.x * w.stride_x - p.pad_left;
        copy_keys(x + at.plane * p.in_height * p.in_width, p, w, top, left, keys);
        const int numbers = count_before(keys, taps, NAN_KEY, 0, room);
        const int rank = numbers < taps ? numbers : middle_rank(w);

        // The median's key is the largest with at most `rank` elements before it, and likewise its
        // tap.
        int key = INT_MIN;
        NO_UNROLL for (uint bit = 1u << 31; bit != 0; bit >>= 1) {
            const int tried = as_int(as_uint(key) + bit);
            if (count_before(keys, taps, tried, 0, room) <= rank) key = tried;
        }
#if TRACE == PICKED
        int tap = 0;
        NO_UNROLL for (int bit = 1 << (31 - clz(taps)); bit != 0; bit >>= 1) {
            if (count_before(keys, taps, key, tap + bit, room) <= rank) tap += bit;
        }
        const int trace =
            source_at(p, top + tap / w.width * w.dilation_y, left + tap % w.width * w.dilation_x);
#elif TRACE == SPREAD
        const int up_to = count_before(keys, taps, key, taps, room);
        const int trace = up_to - count_before(keys, taps, key, 0, room);
#else
        const int trace = 0;
#endif
        if (TEAM_RANK == 0) y[output] = value_of(key);
        if (TEAM_RANK == 0 && TRACE) traces[output] = trace;
    }
}
