// The median of a large window, at a cost that barely grows with it. A team takes a tile of outputs
// at a time, and sorts the region of the input under it once. The sort is stable, so an element's
// rank says both what it is and where, and ties cost nothing extra.
// engine/tensor/rank_tiles.h has the method.
// Defines: those of median.cl and radix_sort.cl; STRIDE_Y, STRIDE_X. The window is not dilated.

#include "kernels_cl/pool/median.cl"
#include "kernels_cl/pool/radix_sort.cl"

// The words of this many buckets lie together, so that they fill a cache line and a vector.
#define GROUP 8

#if VEC == 1
typedef short shortv;
#else
typedef PASTE(short, VEC) shortv;
#endif

typedef struct {
    Planes planes;
    Window window;
    int top, left;      // of its region, in the plane
    int rows, columns;  // of its region
    int height, width;  // in outputs
    int count;          // elements in its region
    int pitch;
    // By rank: the key with its sign flipped, then 16 bits each of the row and column.
    const __global ulong* items;
    __global ulong* table;
    // The bucket of each element. A row has a run of `pitch` for each phase of the stride, so that
    // neighbouring outputs read neighbouring entries.
    __global short* buckets;
} Tile;

INLINE int key_in(ulong item) {
    return as_int((uint)(item >> 32) ^ 0x80000000u);
}
INLINE int row_in(ulong item) {
    return (uint)item >> 16;
}
INLINE int column_in(ulong item) {
    return (uint)item & 0xFFFF;
}

INLINE int bit_count(ulong word) {
#if __OPENCL_C_VERSION__ >= 120
    return (int)popcount(word);
#else
    word -= (word >> 1) & 0x5555555555555555ul;
    word = (word & 0x3333333333333333ul) + ((word >> 2) & 0x3333333333333333ul);
    return (int)((((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0Ful) * 0x0101010101010101ul) >> 56);
#endif
}

INLINE ulong bits_below(int place) {
    return (1ul << place) - 1;
}

// Where the set bit is that has `n` set bits below it.
INLINE int nth_bit(ulong word, int n) {
    int place = 0;
    UNROLL for (int step = 32; step > 0; step /= 2) {
        place += bit_count(word << (64 - step - place)) <= n ? step : 0;
    }
    return place;
}

INLINE void list_items(const Tile* t, const __global float* plane, __global ulong* items) {
    for (int row = 0; row < t->rows; ++row) {
        for (int column = TEAM_RANK; column < t->columns; column += TEAM_SIZE) {
            const uint key = as_uint(key_at(plane, t->planes, t->top + row, t->left + column));
            items[row * t->columns + column] =
                (ulong)(key ^ 0x80000000u) << 32 | (uint)row << 16 | (uint)column;
        }
    }
}

INLINE __global short* bucket_at(const Tile* t, int row, int column) {
    return t->buckets + (row * STRIDE_X + (uint)column % STRIDE_X) * t->pitch +
           (uint)column / STRIDE_X;
}

// A bucket's word for the first column of outputs. Those for the other columns follow, GROUP apart,
// and then those for the rows.
INLINE __global ulong* words_of(const Tile* t, uint bucket) {
    return t->table + bucket / GROUP * GROUP * (t->width + t->height + 1) + bucket % GROUP;
}

// Flips `bit` at the first output whose window reaches `position`, and after the last.
INLINE void mark_reach(__global ulong* words, int outputs, uint position, uint kernel_size,
                       const uint stride, ulong bit) {
    words[GROUP * ((max(position + 1, kernel_size) - kernel_size + stride - 1) / stride)] ^= bit;
    words[GROUP * min(position / stride + 1, (uint)outputs)] ^= bit;
}

INLINE void index_ranks(const Tile* t) {
    const int lines = t->width + t->height;
    for (int first = TEAM_RANK * GROUP * 64; first < t->count; first += TEAM_SIZE * GROUP * 64) {
        __global ulong8* group = (__global ulong8*)words_of(t, first / 64);
        for (int line = 0; line <= lines; ++line) group[line] = 0;
        // Neighbouring ranks often share a row. Taking the buckets in turn keeps their flips apart.
        for (int place = 0; place < 64; ++place) {
            const ulong bit = 1ul << place;
            for (int b = 0; b < GROUP && first + b * 64 + place < t->count; ++b) {
                const ulong item = t->items[first + b * 64 + place];
                __global ulong* words = (__global ulong*)group + b;
                mark_reach(words, t->width, column_in(item), t->window.width, STRIDE_X, bit);
                mark_reach(words + GROUP * t->width, t->height, row_in(item), t->window.height,
                           STRIDE_Y, bit);
                *bucket_at(t, row_in(item), column_in(item)) = (short)(first / 64 + b);
            }
        }
        ulong8 reached = 0;
        for (int line = 0; line < lines; ++line) group[line] = reached ^= group[line];
    }
}

// The elements of a bucket that are in the window of output (y, x).
INLINE ulong members(const Tile* t, int y, int x, int bucket) {
    const __global ulong* words = words_of(t, bucket);
    return words[GROUP * x] & words[GROUP * (t->width + y)];
}

// The first rank whose key is at least `key`.
INLINE int first_rank(const Tile* t, long key) {
    int low = 0;
    for (int high = t->count; low < high;) {
        const int middle = (low + high) / 2;
        if (key_in(t->items[middle]) < key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

INLINE int count_members(const Tile* t, int y, int x, int first, int last) {
    int count = -bit_count(members(t, y, x, first / 64) & bits_below(first % 64));
    for (int bucket = first / 64; bucket < last / 64; ++bucket)
        count += bit_count(members(t, y, x, bucket));
    if (last % 64 > 0) count += bit_count(members(t, y, x, last / 64) & bits_below(last % 64));
    return count;
}

// The lowest rank in the window from `first` on, or else `otherwise`.
INLINE int first_member(const Tile* t, int y, int x, int first, int otherwise) {
    ulong wanted = ~bits_below(first % 64);
    for (int bucket = first / 64; bucket * 64 < t->count; ++bucket, wanted = ~0ul) {
        const ulong word = members(t, y, x, bucket) & wanted;
        if (word != 0) return bucket * 64 + nth_bit(word, 0);
    }
    return otherwise;
}

// How the counts below their pivots change, as VEC windows from column x move down to row y.
INLINE shortv change_below(const Tile* t, int y, int x, shortv pivots) {
    shortv change = 0;
    for (int row = (y - 1) * STRIDE_Y; row < y * STRIDE_Y; ++row) {
        _Pragma("unroll 4") for (int tap = 0; tap < t->window.width; ++tap) {
            // A shift by 15 gives -1 where the difference is negative.
            const shortv entering = LOAD(bucket_at(t, row + t->window.height, tap) + x) - pivots;
            const shortv leaving = LOAD(bucket_at(t, row, tap) + x) - pivots;
            change += (leaving >> 15) - (entering >> 15);
        }
    }
    return change;
}

// Moves the pivot to the median's bucket, and returns the median's rank.
INLINE int walk_to_median(const Tile* t, int y, int x, int* pivot, int* below) {
    const int rank = middle_rank(t->window);
    while (*below > rank) *below -= bit_count(members(t, y, x, --*pivot));
    ulong word = members(t, y, x, *pivot);
    while (*below + bit_count(word) <= rank) {
        *below += bit_count(word);
        word = members(t, y, x, ++*pivot);
    }
    return *pivot * 64 + nth_bit(word, rank - *below);
}

INLINE int trace_of(const Tile* t, int y, int x, ulong item) {
    if (TRACE == PICKED)
        return source_at(t->planes, t->top + row_in(item), t->left + column_in(item));
    return count_members(t, y, x, first_rank(t, key_in(item)), first_rank(t, key_in(item) + 1l));
}

// A member keeps to its own columns.
INLINE void find_medians(const Tile* t, __global int* belows, __global short* pivots,
                         __global float* outputs, __global int* traces) {
    const int first_nan = first_rank(t, NAN_KEY);
    FOR_SHARE(x, t->width) {
        STORE((shortv)0, pivots + x);
        STORE((intv)0, belows + x);
    }
    for (int y = 0; y < t->height; ++y) {
        FOR_SHARE(start, t->width) {
            short changes[VEC];
            STORE(y == 0 ? (shortv)0 : change_below(t, y, start, LOAD(pivots + start)), changes);
            for (int x = start; x < min(start + VEC, t->width); ++x) {
                int pivot = pivots[x];
                int below = belows[x] + changes[x - start];
                int rank = walk_to_median(t, y, x, &pivot, &below);
                pivots[x] = (short)pivot;
                belows[x] = below;
                if (first_nan < t->count) rank = first_member(t, y, x, first_nan, rank);
                const int to = y * t->planes.out_width + x;
                outputs[to] = value_of(key_in(t->items[rank]));
                if (TRACE) traces[to] = trace_of(t, y, x, t->items[rank]);
            }
        }
    }
}

__kernel void median_ranks(const __global float* x, __global float* y, __global int* traces,
                           __global ulong* scratch, int16 p_words, int8 w_words,
                           int16 tiling_words) {
    UNPACK(Planes, p, int16);
    UNPACK(Window, w, int8);
    UNPACK(Tiling, tiling, int16);
    __local int totals[WIDE ? DIGITS : 1];
    scratch += get_group_id(0) * tiling.size;
    const int down = (p.out_height + tiling.height - 1) / tiling.height;
    const int across = (p.out_width + tiling.width - 1) / tiling.width;
    for (int tile = get_group_id(0); tile < p.count * down * across; tile += get_num_groups(0)) {
        const Place at = place_of(tile, down, across);
        const int row = at.y * tiling.height;
        const int column = at.x * tiling.width;
        Tile t = {p, w, row * STRIDE_Y - p.pad_top, column * STRIDE_X - p.pad_left};
        t.height = min(tiling.height, p.out_height - row);
        t.width = min(tiling.width, p.out_width - column);
        t.rows = (t.height - 1) * STRIDE_Y + w.height;
        t.columns = (t.width - 1) * STRIDE_X + w.width;
        t.count = t.rows * t.columns;
        t.pitch = tiling.pitch;
        t.table = scratch + tiling.table;
        t.buckets = (__global short*)(scratch + tiling.buckets);

        list_items(&t, x + at.plane * p.in_height * p.in_width, scratch);
        team_wait();
        t.items = radix_sort(scratch, scratch + tiling.spare, t.count,
                             (__global int*)(scratch + tiling.counters), totals);
        index_ranks(&t);
        team_wait();
        __global int* belows = (__global int*)(scratch + tiling.pivots);
        const int first = (at.plane * p.out_height + row) * p.out_width + column;
        find_medians(&t, belows, (__global short*)(belows + tiling.width + VEC), y + first,
                     TRACE ? traces + first : 0);
        team_wait();
    }
}
