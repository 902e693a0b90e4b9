// Which part of a sample a batch gets: resize, letterbox, crop, flip and tiles.
#pragma once

#include <optional>
#include <span>

#include "data/samples/samples.h"

namespace espalier {

/// All sizes are spatial.
struct Framing {
    /// `free_size` leaves an axis as it is.
    Shape resize;
    /// Empty for none.
    Shape crop;
    bool flip = false;
    /// What every sample ends with.
    Shape size;
    /// A picture keeps its proportions within its scaled size.
    bool letterbox = false;
};

/// What a letterboxed picture is padded with, as YOLO's trainers do.
inline constexpr std::uint8_t letterbox_grey = 114;

/// Throws InputError if the settings do not suit the samples, or leave them of mixed sizes.
Framing plan_framing(const Samples& samples, const DataSettings& settings,
                     const DataRequest& request);

/// What a sample is resized to before it is cropped.
Shape scaled_size(const Framing& framing, const Shape& stored);

/// The part of `scaled` that a letterboxed picture covers, rounded as Ultralytics rounds it.
Box letterboxed(const Shape& stored, const Shape& scaled);

/// Where `place`, in fractions of a picture that covers `covered`, is in the pixels of `window`.
Rectangle seen_through(const Box& window, const Box& covered, const Rectangle& place);

/// Drawn from `augmentation`, or else central.
Box choose_window(const Framing& framing, const Shape& scaled, std::optional<Random>& augmentation);

/// One of the crops that cover a sample. The last on each axis is pushed back inside.
struct Tile {
    Box box;
    /// How far it begins inside the tile before it, on each axis.
    Shape overlap;
};

std::int64_t count_tiles(const Framing& framing, const Shape& scaled);
Tile tile_at(const Framing& framing, const Shape& scaled, std::int64_t number);

/// Of one label for each of the tile's pixels, ignores those that an earlier tile has.
void ignore_overlap(const Tile& tile, std::span<std::int32_t> labels);

}  // namespace espalier
