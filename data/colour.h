// A colour of a mask or a palette, and how configs and models write it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace espalier {

/// 0xRRGGBBAA.
using Rgba = std::uint32_t;

inline constexpr Rgba transparent = 0;
inline constexpr Rgba opaque_black = 0xff;

constexpr Rgba rgba_of(std::uint32_t red, std::uint32_t green, std::uint32_t blue,
                       std::uint32_t alpha = 255) {
    return red << 24 | green << 16 | blue << 8 | alpha;
}

constexpr std::uint32_t alpha_of(Rgba colour) {
    return colour & 255;
}

constexpr Rgba made_opaque(Rgba colour) {
    return colour | 255;
}

/// What lies under full transparency cannot be seen, and editors leave anything there.
constexpr Rgba as_seen(Rgba colour) {
    return alpha_of(colour) == 0 ? transparent : colour;
}

constexpr bool is_grey(Rgba colour) {
    return colour >> 8 == (colour >> 24) * 0x010101;
}

/// "#ff0000", "#ff000080" or "transparent".
std::string colour_name(Rgba colour);

/// Takes those in any letter case, "255, 0, 0", and one number for a grey.
std::optional<Rgba> parse_colour(std::string_view name);

}  // namespace espalier
