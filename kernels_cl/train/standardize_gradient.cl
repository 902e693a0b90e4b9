// With n = (x - mean) / deviation: dx = (dy - mean(dy) - n * mean(dy * n)) / deviation. One team
// takes each row. `dx` may be `dy`.

#include "kernels_cl/tensor/moments.cl"

__kernel void standardize_gradient(const __global float* x, const __global float* dy,
                                   __global float* dx, int length, float epsilon) {
    __local float room[MAX_TEAM];
    x += get_group_id(0) * length;
    dy += get_group_id(0) * length;
    dx += get_group_id(0) * length;
    const float mean = team_sum_of(x, length, room) / length;
    const float gain = 1.0f / sqrt(team_squares_about(mean, x, length, room) / length + epsilon);
    const float drift = team_sum_of(dy, length, room) / length;
    floatv products = ZERO;
    FOR_SHARE(i, length)
    products += load_up_to(dy + i, length - i) * (load_up_to(x + i, length - i) - mean);
    const float slope = team_sum(products, room) / length * gain * gain;
    FOR_SHARE(i, length) {
        const floatv centred = load_up_to(x + i, length - i) - mean;
        store_up_to((load_up_to(dy + i, length - i) - drift - centred * slope) * gain, dx + i,
                    length - i);
    }
}
