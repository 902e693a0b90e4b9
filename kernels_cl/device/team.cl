// A team shares one reduction: a work-group in the wide shape, a single work-item in the vector
// one. The order of additions is fixed, so a sum has the same bits on every run.

#include "kernels_cl/device/shared.h"
#include "kernels_cl/device/vector.cl"

#if WIDE
#define MAX_TEAM WIDE_TEAM
#define TEAM_SIZE ((int)get_local_size(0))
#define TEAM_RANK ((int)get_local_id(0))
#else
#define MAX_TEAM 1
#define TEAM_SIZE 1
#define TEAM_RANK 0
#endif

// Runs `i` over this member's share of `count` elements, a vector at a time.
#define FOR_SHARE(i, count) for (int i = TEAM_RANK * VEC; i < (count); i += TEAM_SIZE * VEC)

// The same for `statement`, unrolled. It may use `left`, the elements from `i` on, which is a
// constant until near the end; and `chain`, from 0 to 3, to keep sums that need not wait for each
// other.
#define IN_FOURS(i, count, statement)                                              \
    {                                                                              \
        int i = TEAM_RANK * VEC;                                                   \
        NO_UNROLL while (i <= (count) - (3 * TEAM_SIZE + 1) * VEC) {               \
            UNROLL for (int chain = 0; chain < 4; ++chain, i += TEAM_SIZE * VEC) { \
                const int left = VEC;                                              \
                statement;                                                         \
            }                                                                      \
        }                                                                          \
        NO_UNROLL for (const int chain = 0; i < (count); i += TEAM_SIZE * VEC) {   \
            const int left = (count)-i;                                            \
            statement;                                                             \
        }                                                                          \
    }

INLINE floatv join_chains(const floatv* chains) {
    return (chains[0] + chains[1]) + (chains[2] + chains[3]);
}

// Defines a sum that every member calls, and gets the total. `room` holds MAX_TEAM values.
#if WIDE
#define DEFINE_TEAM_SUM(name, scalar, vector, add_lanes)                       \
    INLINE scalar name(vector share, __local scalar* room) {                   \
        barrier(CLK_LOCAL_MEM_FENCE);                                          \
        room[TEAM_RANK] = share;                                               \
        barrier(CLK_LOCAL_MEM_FENCE);                                          \
        for (int reach = TEAM_SIZE / 2; reach > 0; reach /= 2) {               \
            if (TEAM_RANK < reach) room[TEAM_RANK] += room[TEAM_RANK + reach]; \
            barrier(CLK_LOCAL_MEM_FENCE);                                      \
        }                                                                      \
        return room[0];                                                        \
    }
#else
#define DEFINE_TEAM_SUM(name, scalar, vector, add_lanes)     \
    INLINE scalar name(vector share, __local scalar* room) { \
        return add_lanes(share);                             \
    }
#endif

DEFINE_TEAM_SUM(team_sum, float, floatv, sum_lanes)
DEFINE_TEAM_SUM(team_count, int, intv, count_lanes)

// Waits until every member can see what the others have written.
INLINE void team_wait(void) {
#if WIDE
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
}

INLINE float team_sum_of(const __global float* values, int count, __local float* room) {
    floatv shares[4] = {ZERO, ZERO, ZERO, ZERO};
    IN_FOURS(i, count, shares[chain] += load_up_to(values + i, left))
    return team_sum(join_chains(shares), room);
}
