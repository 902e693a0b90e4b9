// Softmax cross-entropy, averaged over the batch, and its gradient. One team takes the whole batch,
// and each member some of its samples. Logits are classes x samples.

#include "kernels_cl/team.cl"

__kernel void cross_entropy(const __global float* logits, const __global int* labels,
                            __global float* gradients, __global float* loss, int classes,
                            int samples) {
    __local float room[MAX_TEAM];
    floatv share = ZERO;
    FOR_SHARE(i, samples) {
        const int count = samples - i;
        const intv label = load_ints_up_to(labels + i, count);
        floatv largest = -INFINITY;
        for (int c = 0; c < classes; ++c)
            largest = fmax(largest, load_up_to(logits + c * samples + i, count));
        floatv total = ZERO;
        for (int c = 0; c < classes; ++c)
            total += exp(load_up_to(logits + c * samples + i, count) - largest);
        const floatv log_total = log(total);
        for (int c = 0; c < classes; ++c) {
            const floatv log_chance =
                load_up_to(logits + c * samples + i, count) - largest - log_total;
            const intv is_label = (label == c) & (LANE < count);
            share -= is_label ? log_chance : ZERO;
            const floatv gradient = exp(log_chance) - (is_label ? (floatv)1.0f : ZERO);
            store_up_to(gradient / (float)samples, gradients + c * samples + i, count);
        }
    }
    const float sum = team_sum(share, room);
    if (TEAM_RANK == 0) *loss = sum / samples;
}
