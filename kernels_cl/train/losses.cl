// The losses, each times `*weight`, and their gradients. One team takes a `piece` of the samples,
// and writes its part of the sum.

#include "kernels_cl/device/team.cl"

// Softmax cross-entropy. Logits are classes x samples, and a negative label is ignored.
__kernel void cross_entropy(const __global float* logits, const __global int* labels,
                            const __global float* weight, __global float* gradients,
                            __global float* parts, int samples, int piece, int classes) {
    __local float room[MAX_TEAM];
    const int first = get_group_id(0) * piece;
    const int taken = min(piece, samples - first);
    logits += first;
    gradients += first;
    floatv share = ZERO;
    FOR_SHARE(i, taken) {
        const int count = taken - i;
        const intv label = LANE < count ? load_ints_up_to(labels + first + i, count) : (intv)-1;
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
            share -= label == c ? log_chance : ZERO;
            const floatv gradient = exp(log_chance) - (label == c ? (floatv)1.0f : ZERO);
            store_up_to(label < 0 ? ZERO : gradient * *weight, gradients + c * samples + i, count);
        }
    }
    const float sum = team_sum(share, room);
    if (TEAM_RANK == 0) parts[get_group_id(0)] = sum * *weight;
}

// The logarithm of the sum of exp(x / temperature) over the classes, for `count` samples.
INLINE floatv log_partition(const __global float* x, int samples, int classes, int count,
                            float temperature) {
    floatv largest = -INFINITY;
    for (int c = 0; c < classes; ++c)
        largest = fmax(largest, load_up_to(x + c * samples, count) / temperature);
    floatv total = ZERO;
    for (int c = 0; c < classes; ++c)
        total += exp(load_up_to(x + c * samples, count) / temperature - largest);
    return largest + log(total);
}

// Hinton's distillation loss: the temperature's square times the Kullback-Leibler divergence of the
// softened logits from the `teacher`'s. Both are classes x samples.
__kernel void soft_divergence(const __global float* logits, const __global float* teacher,
                              const __global float* weight, __global float* gradients,
                              __global float* parts, int samples, int piece, int classes,
                              float temperature) {
    __local float room[MAX_TEAM];
    const int first = get_group_id(0) * piece;
    const int taken = min(piece, samples - first);
    floatv share = ZERO;
    FOR_SHARE(i, taken) {
        const int count = taken - i;
        const floatv own_total =
            log_partition(logits + first + i, samples, classes, count, temperature);
        const floatv goal_total =
            log_partition(teacher + first + i, samples, classes, count, temperature);
        for (int c = 0; c < classes; ++c) {
            const int at = c * samples + first + i;
            const floatv own = load_up_to(logits + at, count) / temperature - own_total;
            const floatv goal = load_up_to(teacher + at, count) / temperature - goal_total;
            share += LANE < count ? exp(goal) * (goal - own) : ZERO;
            store_up_to((exp(own) - exp(goal)) * (temperature * *weight), gradients + at, count);
        }
    }
    const float sum = team_sum(share, room);
    if (TEAM_RANK == 0) parts[get_group_id(0)] = sum * temperature * temperature * *weight;
}

// The sum of (y - target)^2, or of its `absolute` value.
__kernel void distance_loss(const __global float* y, const __global float* targets,
                            const __global float* weight, __global float* gradients,
                            __global float* parts, int samples, int piece, int absolute) {
    __local float room[MAX_TEAM];
    const int first = get_group_id(0) * piece;
    const int taken = min(piece, samples - first);
    floatv share = ZERO;
    FOR_SHARE(i, taken) {
        const int count = taken - i;
        const floatv error =
            load_up_to(y + first + i, count) - load_up_to(targets + first + i, count);
        share += absolute ? fabs(error) : error * error;
        store_up_to((absolute ? sign(error) : 2.0f * error) * *weight, gradients + first + i,
                    count);
    }
    const float sum = team_sum(share, room);
    if (TEAM_RANK == 0) parts[get_group_id(0)] = sum * *weight;
}
