// Moves hard medians to the soft ones, by Newton's method, a segment at a time.
// Defines: those of border.cl and window.cl.

#define TILE 1
#define FILL 0.0f
#define MOST_HELD 49

#include "kernels_cl/pool/segments.cl"
#include "kernels_cl/train/soft_weight.cl"

#define FOR_EACH_TAP(tap) NO_UNROLL for (int tap = 0; tap < TAPS; ++tap)

// Beyond this many softnesses a sigmoid is its exponential tail, to the last bit. So a wider gap
// between an even window's middle values can be closed to this without moving the root.
#define WIDEST_HALF_GAP 18.0f

// A tail this far out is nothing beside those, and its exponential is still a float.
#define FARTHEST 80.0f

// Newton's method squares its error, so after a step this short the next would be lost in rounding.
#define LAST_STEP 3e-4f
#define MOST_STEPS 32

__kernel void soft_median(const __global float* x, const __global float* hard, __global float* y,
                          __global int* traces, const __global float* annealing, float softness,
                          int16 planes_words, int piece) {
    UNPACK(Planes, planes, int16);
    const float sharpness = sharpness_of(softness, annealing);
    FOR_SEGMENTS(s, x, planes, piece) {
        READ_SEGMENT(&s)
        const floatv lower = load_up_to(hard + s.output, s.end - s.output);
        floatv upper = lower;
        if (TAPS % 2 == 0) {
            intv up_to = 0;
            floatv next = INFINITY;
            FOR_EACH_TAP(tap) {
                const floatv value = SEEN(&s, tap);
                up_to = count_if(up_to, value <= lower);
                next = (value > lower) & (value < next) ? value : next;
            }
            upper = up_to > TAPS / 2 ? lower : next;
        }
        const floatv centre = lower + (upper - lower) / 2;
        const floatv half_gap = min((upper - lower) / 2 * sharpness, (floatv)WIDEST_HALF_GAP);
        const intv wanted = isfinite(centre) & (LANE < planes.out_width);

        // The root is u softnesses from the centre, and |u| < log(TAPS).
        floatv u = ZERO;
        floatv high = log((float)TAPS) + 1;
        floatv low = -high;
        intv moving = wanted;
        for (int step = 0; step < MOST_STEPS && any(select((intv)0, (intv)-1, moving)); ++step) {
            // A sigmoid less one half is a small number near 0, and elsewhere a half less a small
            // tail. The small numbers would be lost if they were added to the halves.
            floatv halves = ZERO;
            floatv rest = ZERO;
            floatv slope = ZERO;
            FOR_EACH_TAP(tap) {
                const floatv value = SEEN(&s, tap);
                const floatv beyond = (value <= lower ? lower - value : upper - value) * sharpness;
                const floatv t = u + beyond + (value <= lower ? half_gap : -half_gap);
                const floatv growth = expm1(min(fabs(t), (floatv)FARTHEST));
                const floatv tail = 1 / (2 + growth);
                const floatv side = copysign((floatv)1, t);
                halves += growth < 1 ? ZERO : side / 2;
                rest += side * (growth < 1 ? growth * tail / 2 : -tail);
                slope += tail * (1 - tail);
            }
            const floatv excess = halves + rest;
            high = excess > 0 ? u : high;
            low = excess > 0 ? low : u;
            const floatv newton = u - excess / slope;
            const intv inside = (newton >= low) & (newton <= high);
            const intv arrived = inside & (fabs(newton - u) < LAST_STEP);
            u = moving ? (inside ? newton : (low + high) / 2) : u;
            moving &= !arrived;
        }
        const floatv median = wanted ? centre + u / sharpness : lower;

        // From the rounded median, as the backward pass will see it, so that the shares add up
        // to 1.
        floatv nearest = INFINITY;
        FOR_EACH_TAP(tap) nearest = min(nearest, fabs((median - SEEN(&s, tap)) * sharpness));
        floatv slopes = ZERO;
        FOR_EACH_TAP(tap) slopes += slope_over((median - SEEN(&s, tap)) * sharpness, -nearest);
        store_row(&s, 0, median, AS_INTS(log(slopes) - nearest), y, traces);
    }
}
