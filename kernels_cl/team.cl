// A team shares one reduction: a work-group in the wide shape, a single work-item in the vector
// one. The order of additions is fixed, so a sum has the same bits on every run.

#include "kernels_cl/vector.cl"

#if WIDE
#define MAX_TEAM 128
#define TEAM_SIZE ((int)get_local_size(0))
#define TEAM_RANK ((int)get_local_id(0))
#else
#define MAX_TEAM 1
#define TEAM_SIZE 1
#define TEAM_RANK 0
#endif

// Runs `i` over this member's share of `count` elements, a vector at a time.
#define FOR_SHARE(i, count) for (int i = TEAM_RANK * VEC; i < (count); i += TEAM_SIZE * VEC)

// Every member calls this, and gets the total. `room` holds MAX_TEAM floats.
INLINE float team_sum(floatv share, __local float* room) {
#if WIDE
    barrier(CLK_LOCAL_MEM_FENCE);
    room[TEAM_RANK] = share;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int reach = TEAM_SIZE / 2; reach > 0; reach /= 2) {
        if (TEAM_RANK < reach) room[TEAM_RANK] += room[TEAM_RANK + reach];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    return room[0];
#else
    return sum_lanes(share);
#endif
}

INLINE float team_sum_of(const __global float* values, int count, __local float* room) {
    floatv share = ZERO;
    FOR_SHARE(i, count) share += load_up_to(values + i, count - i);
    return team_sum(share, room);
}
