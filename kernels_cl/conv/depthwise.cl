// A convolution with one filter for each channel, and its epilogue, in the vector shape. One
// work-item makes a band of pixels for a slab of channels. Grid: 1, slabs, bands.
// Defines: those of band_filter.cl.

#include "kernels_cl/conv/band_filter.cl"

__kernel void depthwise(const __global float* x, const __global float* weights,
                        const __global int* table, __global float* y, int16 planes_words,
                        int channels, int16 bands_words, __local floatv* sums,
                        EPILOGUE_PARAMETERS) {
    UNPACK(Planes, planes, int16);
    UNPACK(Bands, bands, int16);
    const Band band = band_at(get_global_id(2), bands, planes, channels);
    const int first = get_global_id(1) * bands.slab;
    const int count = min(bands.slab, channels - first);
    const Filters filters = {weights, 0, false, 0.0f, 0.0f};
    filter_band(sums, (__local float*)sums + bands.slab * bands.sum_pitch, x, table, &filters,
                first, count, &band);
    store_band(y, (const __local float*)sums, first, count, &band, EPILOGUE_ARGUMENTS);
}
