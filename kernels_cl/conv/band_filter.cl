// A depthwise convolution of a band, from the input to sums in local memory.
// Defines: those of band.cl; FILTER_TAPS; FILTER_ACTIVATION, as ACTIVATION in epilogue.cl.

#include "kernels_cl/conv/band_fetch.cl"

#if FILTER_TAPS <= 25
#define FOR_FILTER(tap) UNROLL for (int tap = 0; tap < FILTER_TAPS; ++tap)
#else
#define FOR_FILTER(tap) NO_UNROLL for (int tap = 0; tap < FILTER_TAPS; ++tap)
#endif

typedef struct {
    const __global float* weights;
    const __global float* bias;  // may be null
    int relu;
    float alpha, beta;
} Filters;

NO_INLINE void filter_channels(__local floatv* sums, const __local float* stage,
                               const __global int* offsets, const Filters* filters,
                               int first_channel, int channels, const Band* band) {
    const int vectors = band->vectors;
    const floatv least = filters->relu ? ZERO : (floatv)-INFINITY;
#ifdef FILTER_ACTIVATION
    const Function activation = {FILTER_ACTIVATION, filters->alpha, filters->beta};
#endif
    ptrdiff_t shifts[FILTER_TAPS];
    FOR_FILTER(tap) shifts[tap] = offsets[tap];
    for (int c = 0; c < channels; ++c) {
        const int channel = first_channel + c;
        const float start = filters->bias ? filters->bias[channel] : 0.0f;
        float filter[FILTER_TAPS];
        FOR_FILTER(tap) filter[tap] = filters->weights[channel * FILTER_TAPS + tap];
        const __local float* seen = stage + c * band->all.copies * band->all.copy_pitch;
        __local floatv* to = sums + c * (band->all.sum_pitch / VEC);
        NO_UNROLL for (int i = 0; i < vectors; ++i, seen += VEC) {
            // Three chains, so that a multiply-add seldom waits for the one before.
            floatv parts[3] = {start, ZERO, ZERO};
            FOR_FILTER(tap) parts[tap % 3] += filter[tap] * LOAD(seen + shifts[tap]);
            floatv sum = parts[0] + parts[1] + parts[2];
#ifdef FILTER_ACTIVATION
            sum = evaluate(activation, sum, ZERO);
#endif
            to[i] = at_least(least, sum);
        }
    }
}

// `table` has the origins of the copies and then the offsets of one channel's taps.
INLINE void filter_band(__local floatv* sums, __local float* stage, const __global float* x,
                        const __global int* table, const Filters* filters, int first_channel,
                        int channels, const Band* band) {
    BEGIN_STAGING;
    for (int done = 0; done < channels; done += band->all.staged) {
        const int staged = min(band->all.staged, channels - done);
        STAGE_NEXT(stage, x, table, first_channel + done, first_channel + channels, band);
        filter_channels(sums + done * (band->all.sum_pitch / VEC), stage,
                        table + 2 * band->all.copies, filters, first_channel + done, staged, band);
    }
}
