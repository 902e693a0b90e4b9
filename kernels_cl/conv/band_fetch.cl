// Stages a band's input channels a few at a time. With FETCHES it is double-buffered: a DSP's DMA
// brings the next few to local memory while the kernel works on the stage.
// Defines: those of band.cl.

#include "kernels_cl/conv/band.cl"

#if FETCHES
// TI's runtime gives each event a DMA channel, of which it has 15 or more. A copy that is given an
// event in use first waits for it.
#define MOST_FETCHES 8

// Where in a channel the band's input begins.
INLINE int first_input_of(const Band* band, const __global int* origins) {
    const Planes p = band->planes;
    const int top = clamp(band->first.y * band->all.stride_y + origins[0], 0, p.in_height - 1);
    const int left = clamp(band->first.x * STRIDE_X + origins[1], 0, p.in_width - 1);
    return (band->first.plane * p.in_height + top) * p.in_width + left;
}

// Starts the copies, and returns how many `events` there are to wait for.
INLINE int fetch_band(__local float* to, const __global float* x, int start, int first_channel,
                      int channels, const Band* band, event_t* events) {
    const int size = input_pixels(band->planes);
    const int pitch = band->all.fetched;
    // Whole channels are one run.
    const bool is_whole = start == 0 && pitch == size;
    const int runs = is_whole ? min(channels, 1) : channels;
    const int length = is_whole ? channels * size : min(pitch, size - start);
    for (int i = 0; i < runs; ++i) {
        const __global float* from = x + (first_channel + i) * size + start;
        event_t* event = events + i % MOST_FETCHES;
        if (i < MOST_FETCHES) {
            *event = async_work_group_copy(to + i * pitch, from, length, 0);
        } else {
            *event = async_work_group_copy(to + i * pitch, from, length, *event);
        }
    }
    return min(runs, MOST_FETCHES);
}

INLINE void stage_and_fetch(__local float* stage, const __global float* x,
                            const __global int* origins, int first, int end, const Band* band,
                            event_t* events, int* pending) {
    const Bands all = band->all;
    __local float* landing = stage + all.staged * all.copies * all.copy_pitch;
    const int start = first_input_of(band, origins);
    const int next = min(first + all.staged, end);
    if (*pending == 0) *pending = fetch_band(landing, x, start, first, next - first, band, events);
    wait_group_events(*pending, events);
    stage_band(stage, landing, origins, -start, next - first, band);
    barrier(CLK_LOCAL_MEM_FENCE);
    *pending = fetch_band(landing, x, start, next, min(all.staged, end - next), band, events);
}

#define BEGIN_STAGING             \
    event_t events[MOST_FETCHES]; \
    int pending = 0
#define STAGE_NEXT(stage, x, origins, first, end, band) \
    stage_and_fetch(stage, x, origins, first, end, band, events, &pending)
#else
// Goes before a loop in which STAGE_NEXT takes the channels in their order.
#define BEGIN_STAGING
// Stages the channels from `first` on: as many as fit, and none from `end` on.
#define STAGE_NEXT(stage, x, origins, first, end, band)                 \
    stage_band(stage, x, origins, (first)*input_pixels((band)->planes), \
               min((band)->all.staged, (end) - (first)), band)
#endif
