// Looks through all of a data set's masks, to tell which part of a pixel holds its class.
#pragma once

#include <map>

#include "data/codecs/image.h"

namespace espalier {

using ColourClasses = std::map<Rgba, std::int64_t>;

enum class MaskKind {
    /// Stored greys, or the indices of palettes that agree.
    numbers,
    /// Greys, some of them behind palettes that disagree.
    shades,
    /// One colour, drawn in the alpha channel.
    alpha,
    colours,
};

struct MaskSurvey {
    MaskKind kind = MaskKind::numbers;
    /// Each pixel that was seen, and the first file that has it. Empty if the headers told enough.
    std::map<MaskPixel, std::string> pixels;
    /// Where the headers told enough, the palette of all the masks, if they have one.
    std::vector<Rgba> palette;
    /// Whether alpha tells apart what the colours alone do not.
    bool alpha_counts = false;
    /// Where palettes disagree: how, in a few words.
    std::string disagreement;

    Rgba colour_of(const MaskPixel& pixel) const {
        return alpha_counts ? as_seen(pixel.colour) : made_opaque(pixel.colour);
    }
};

/// Where colours are `known` already, those of the first few masks suffice, and a palette that
/// numbers them otherwise is decoded too. Throws InputError.
MaskSurvey survey_masks(const std::vector<std::string>& files, const ColourClasses& known = {});

}  // namespace espalier
