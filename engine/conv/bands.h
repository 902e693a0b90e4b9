// Divides a convolution among the work-items of a band kernel.
#pragma once

#include "engine/conv/band_layout.h"

namespace espalier {

/// Mirrors Bands in band.cl. Pitches are in floats.
struct BandsArgument {
    cl_int images, rows, columns;
    cl_int stride_y, halo_y, halo_x;
    cl_int copies;
    cl_int row_pitch, image_pitch, copy_pitch, sum_pitch;
    cl_int staged, slab;
};

struct Bands {
    BandsArgument argument;
    /// See `offset_table`.
    std::vector<cl_int> table;
    Grid grid;
    std::int64_t local_floats;
};

/// What band.cl needs.
Defines band_defines(const Planes& planes, bool pooled);

/// How many input channels to stage at a time, where the share `live` of the entries is kept.
std::int64_t band_chunk(const Device& device, const ConvShape& shape, Tile tile, double live);

/// How many channels a depthwise convolution stages at a time.
std::int64_t filtered_at_once(const Device& device, const Planes& planes);

/// Each size of band that is worth a look, with each way to stage it, and a slab of 1. Its rows are
/// a multiple of `row_step`. The band lasts only for the call.
void for_each_band(const Planes& planes, std::int64_t lanes, std::int64_t row_step,
                   const std::function<void(const Band&)>& visit);

/// Slabs, groups and bands.
Grid grid_of(const ConvShape& shape, const Band& band);

/// Estimates: to move one channel of a band, with such a halo, to local memory or from it; and to
/// multiply one entry by one vector.
double moving_cycles(const Device& device, const ConvShape& shape, const Band& band,
                     std::int64_t halo_y, std::int64_t halo_x);
double vector_cycles(const Device& device, const BandWork& work, const Band& band,
                     const BandLayout& layout);

Bands describe_bands(const ConvShape& shape, const BandWork& work, const Band& band,
                     const BandLayout& layout);

/// The division that should be fastest, of those that fit local memory. Failing that, the smallest.
Bands divide_into_bands(const Device& device, const ConvShape& shape, const BandWork& work);

}  // namespace espalier
