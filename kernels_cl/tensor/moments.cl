// The statistics of a row, which every member of a team gets.

#include "kernels_cl/device/team.cl"

// Squares are taken about the mean: E[x^2] - E[x]^2 cancels badly when the mean is large.
INLINE float team_squares_about(float mean, const __global float* x, int count,
                                __local float* room) {
    floatv shares[4] = {ZERO, ZERO, ZERO, ZERO};
    IN_FOURS(i, count, {
        const floatv centred = LANE < left ? load_up_to(x + i, left) - mean : ZERO;
        shares[chain] += centred * centred;
    })
    return team_sum(join_chains(shares), room);
}
