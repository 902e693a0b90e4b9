// Divides a convolution among the work-items of a band kernel.
#pragma once

#include <functional>
#include <set>

#include "engine/conv/band_layout.h"
#include "engine/conv/bands_shared.h"

namespace espalier {

/// The work-items are every combination of the three.
struct BandCounts {
    std::int64_t slabs = 1;
    std::int64_t groups = 1;
    std::int64_t bands = 1;
};

struct Bands {
    shared::Bands sizes;
    /// See `offset_table`.
    std::vector<std::int32_t> table;
    BandCounts counts;
    std::int64_t local_floats;
};

/// Sizes of part that cut `size` about evenly, in multiples of `step`: some dozens at most.
std::set<std::int64_t> part_sizes(std::int64_t size, std::int64_t step = 1);

/// How many input channels to stage at a time, where the share `live` of the entries is kept.
std::int64_t band_chunk(const DeviceInfo& device, const ConvShape& shape, Tile tile, double live);

/// The same for pairs of rows, whose stage has a copy for each column of taps.
std::int64_t paired_chunk(const DeviceInfo& device, const ConvShape& shape, Tile tile);

/// How many channels a depthwise convolution stages at a time.
std::int64_t filtered_at_once(const DeviceInfo& device, const Planes& planes);

/// Each size of band that is worth a look, with each way to stage it, and a slab of 1. Its rows are
/// a multiple of `row_step`. The band lasts only for the call.
void for_each_band(const Planes& planes, std::int64_t lanes, std::int64_t row_step,
                   const std::function<void(const Band&)>& visit);

BandCounts count_bands(const ConvShape& shape, const Band& band);

/// Estimates: to move one channel of a band, with such a halo, to local memory or from it; and to
/// multiply one entry by one vector.
double moving_cycles(const DeviceInfo& device, const ConvShape& shape, const Band& band,
                     std::int64_t halo_y, std::int64_t halo_x);
double vector_cycles(const DeviceInfo& device, const BandWork& work, const Band& band,
                     const BandLayout& layout);

Bands describe_bands(const ConvShape& shape, const BandWork& work, const Band& band,
                     const BandLayout& layout);

/// The division that should be fastest, of those that fit local memory. Failing that, the smallest.
/// On a DSP it fetches, if there is room for that.
Bands divide_into_bands(const DeviceInfo& device, const ConvShape& shape, BandWork work);

}  // namespace espalier
