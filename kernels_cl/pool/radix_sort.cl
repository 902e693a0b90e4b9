// A team's stable sort of items by their upper 32 bits, a digit at a time from the lowest. Each
// member counts and moves a run of consecutive items, so no two need the same counter.
// Defines: DIGIT_BITS.

#include "kernels_cl/device/team.cl"

#define DIGITS (1 << DIGIT_BITS)

INLINE int digit_of(ulong item, int shift) {
    return (int)(item >> shift) & (DIGITS - 1);
}

// `counters` holds DIGITS for each member. Returns which of `items` and `spare` has the result.
INLINE __global ulong* radix_sort(__global ulong* items, __global ulong* spare, int count,
                                  __global int* counters, __local int* totals) {
    const int run = (count + TEAM_SIZE - 1) / TEAM_SIZE;
    const int first = min(TEAM_RANK * run, count);
    const int last = min(first + run, count);
    __global int* mine = counters + TEAM_RANK * DIGITS;

    NO_UNROLL for (int shift = 32; shift < 64; shift += DIGIT_BITS) {
        for (int digit = 0; digit < DIGITS; ++digit) mine[digit] = 0;
        for (int i = first; i < last; ++i) ++mine[digit_of(items[i], shift)];
#if WIDE
        team_wait();
        for (int digit = TEAM_RANK; digit < DIGITS; digit += TEAM_SIZE) {
            int total = 0;
            for (int member = 0; member < TEAM_SIZE; ++member) {
                const int own = counters[member * DIGITS + digit];
                counters[member * DIGITS + digit] = total;
                total += own;
            }
            totals[digit] = total;
        }
        team_wait();
#else
        if (mine[digit_of(items[0], shift)] == count) continue;
#endif
        for (int digit = 0, start = 0; digit < DIGITS; ++digit) {
            const int total = WIDE ? totals[digit] : mine[digit];
            mine[digit] = WIDE ? start + mine[digit] : start;
            start += total;
        }
        for (int i = first; i < last; ++i) {
            const ulong item = items[i];
            spare[mine[digit_of(item, shift)]++] = item;
        }
        team_wait();
        __global ulong* const sorted = spare;
        spare = items;
        items = sorted;
    }
    return items;
}
