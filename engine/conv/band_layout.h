// Where a band of a convolution lies in local memory.
//
// A work-item first copies the input under its band to a stage, with the padding written out and
// the strides taken apart. There every tap is one offset from the output's own place, so vectors
// run on across rows and images. The places between rows give sums that nobody reads.
#pragma once

#include <algorithm>

#include "engine/conv/conv_shape.h"
#include "engine/conv/schedule.h"
#include "engine/device/buffer.h"

namespace espalier {

/// How one axis of the input is staged. A copy holds every `stride`th element from its origin on.
struct AxisCopies {
    struct Place {
        std::int64_t copy;
        std::int64_t shift;
    };
    std::vector<std::int64_t> origins;
    std::vector<Place> taps;
    /// What a copy holds beyond one element for each output.
    std::int64_t halo = 0;
    /// Padding that can end one whole line and also begin the next.
    std::int64_t overlap = 0;

    std::int64_t pitch(const WindowAxis& axis, std::int64_t outputs) const {
        return outputs + halo - (outputs == axis.output ? overlap : 0);
    }
};

/// Taps a whole number of strides apart can be `shared`: they read one copy at different shifts.
/// Otherwise each has a copy to itself, which pays where the halo would be wide.
AxisCopies copies_along(const WindowAxis& axis, bool shared);

/// What a band kernel does, whatever the input's size.
struct BandWork {
    Tile tile;
    /// Input channels that meet the weights at a time.
    std::int64_t chunk;
    /// Of all groups: see packed_weights.h.
    std::int64_t entries;
    /// Above 0, the window is that of a depthwise convolution, which stages this many channels at a
    /// time, and whose results meet the weights.
    std::int64_t filtered = 0;
    /// Sums are pooled in twos both ways, so a band must not part them.
    bool pooled = false;
    /// See paired_rows.h.
    bool paired = false;
    /// The input comes by DMA, which moves only long runs. So all of a channel from the band's
    /// first value to its last lands in local memory, and is staged from there.
    bool fetches = false;

    std::int64_t staged() const { return filtered > 0 ? std::min(filtered, chunk) : chunk; }
};

/// One work-item's share of the output, and how its input is staged.
struct Band {
    const AxisCopies* y;
    const AxisCopies* x;
    std::int64_t images, rows, columns;
    /// Output channels.
    std::int64_t slab;
    /// Each row is padded to those, so that the rows above and below are aligned too.
    bool whole_vectors = false;
};

/// In floats. The sums come first, then any filtered channels, the stage, and what is fetched.
struct BandLayout {
    std::int64_t copies, row_pitch, image_pitch, copy_pitch, sum_pitch;
    /// From the first output's place to just past the last one's.
    std::int64_t places;
    /// Of each channel.
    std::int64_t fetched;
    std::int64_t local_floats;
};

BandLayout lay_out(const Planes& planes, const BandWork& work, const Band& band,
                   std::int64_t lanes);

/// The row and column of the input at which each copy starts, for the first output. Then the offset
/// in the stage of each tap of each channel in a chunk; or, if they are filtered, of one channel's
/// taps and then of each filtered channel.
std::vector<std::int32_t> offset_table(const BandWork& work, const Band& band,
                                       const BandLayout& layout);

inline constexpr std::int64_t cache_line_floats = 16;

}  // namespace espalier
