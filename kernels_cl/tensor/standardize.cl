// y = (x - mean) / sqrt(variance + epsilon). One team takes each row. `y` may be `x`.

#include "kernels_cl/tensor/moments.cl"

__kernel void standardize(const __global float* x, __global float* y, int length, float epsilon) {
    __local float room[MAX_TEAM];
    x += get_group_id(0) * length;
    y += get_group_id(0) * length;
    const float mean = team_sum_of(x, length, room) / length;
    const float gain = 1.0f / sqrt(team_squares_about(mean, x, length, room) / length + epsilon);
    FOR_SHARE(i, length)
    store_up_to((load_up_to(x + i, length - i) - mean) * gain, y + i, length - i);
}
