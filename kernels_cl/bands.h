// Divides a convolution among the work-items of a band kernel.
#pragma once

#include "kernels_cl/band_layout.h"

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

/// The division that should be fastest, of those that fit local memory. Failing that, the smallest.
Bands divide_into_bands(const Device& device, const ConvShape& shape, const BandWork& work);

}  // namespace espalier
