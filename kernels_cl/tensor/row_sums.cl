// sums[row] = factor * the sum of a row. One team takes each row.

#include "kernels_cl/device/team.cl"

__kernel void row_sums(const __global float* x, __global float* sums, int length, float factor) {
    __local float room[MAX_TEAM];
    const int row = get_group_id(0);
    const float sum = team_sum_of(x + row * length, length, room);
    if (TEAM_RANK == 0) sums[row] = sum * factor;
}
