// What a model and its source make of one picture, in a form that can be shown.
#pragma once

#include <string>
#include <variant>

#include "data/boxes.h"
#include "data/raster.h"

namespace espalier {

struct BoxDifference {
    /// The source's boxes that the result finds too, and the result's that stand for them.
    ObjectBoxes kept_before;
    ObjectBoxes kept_after;
    /// The others of each. All four have the surest first.
    ObjectBoxes lost;
    ObjectBoxes added;
    /// How far the kept ones have moved: the mean of 1 less their IoU.
    double drift = 0;
};

struct MaskDifference {
    /// One channel of floats: each pixel's class, or -1 where a score is NaN.
    Raster before;
    Raster after;
    /// The share of pixels, before any shrinking.
    double changed = 0;
};

struct ClassDifference {
    struct Chance {
        std::int32_t label = 0;
        double before = 0;
        double after = 0;
    };
    /// The top class of the source, and that of the result. A label of -1 is for NaN.
    Chance source;
    Chance result;
};

/// For a model that makes a picture.
struct OutputDifference {
    /// Bytes, both on the scale of the source's least and greatest value.
    Raster before;
    Raster after;
    /// Root mean square, in the output's own units.
    double error = 0;
};

struct PictureDifference {
    /// Its file, or its array and row.
    std::string place;
    /// The model's input, as 1 or 3 channels of bytes. A large one is shrunk.
    Raster picture;
    /// Before that. Boxes are in these pixels.
    std::int64_t height = 0;
    std::int64_t width = 0;
    std::variant<BoxDifference, MaskDifference, ClassDifference, OutputDifference> change;
};

}  // namespace espalier
