// Caffe's `Datum`: one picture and its label, as a record of an LMDB database holds them.
#pragma once

#include <string_view>

#include "data/raster.h"

namespace espalier {

struct Datum {
    /// Part of the record: a picture's file if it is `encoded`, and else a byte for each value.
    std::string_view data;
    bool encoded = false;
    /// Channels, height and width. An encoded one has as many channels as it is decoded to, so 0.
    Shape shape;
    std::int32_t label = 0;
};

/// It reads only the ends of the record. Throws InputError.
Datum parse_datum(std::string_view record);

/// Of one that is not encoded. Caffe stores blue first, and this has red first, as files do.
Raster raw_pixels(const Datum& datum);

}  // namespace espalier
