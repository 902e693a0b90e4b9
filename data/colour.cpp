#include "data/colour.h"

#include <fmt/format.h>

#include <charconv>
#include <vector>

#include "base/names.h"

namespace espalier {

std::string colour_name(Rgba colour) {
    if (alpha_of(colour) == 0) return "transparent";
    return alpha_of(colour) == 255 ? fmt::format("#{:06x}", colour >> 8)
                                   : fmt::format("#{:08x}", colour);
}

std::optional<Rgba> parse_colour(std::string_view name) {
    if (lower_case(name) == "transparent") return transparent;
    const char* end = name.data() + name.size();
    if (name.starts_with('#') && (name.size() == 7 || name.size() == 9)) {
        Rgba colour = 0;
        if (std::from_chars(name.data() + 1, end, colour, 16).ptr != end) return std::nullopt;
        return name.size() == 7 ? made_opaque(colour << 8) : as_seen(colour);
    }
    std::vector<std::uint32_t> levels;
    for (std::size_t at = 0; (at = name.find_first_not_of("(), ", at)) != std::string_view::npos;) {
        std::uint8_t level = 0;
        const auto parsed = std::from_chars(name.data() + at, end, level);
        if (parsed.ec != std::errc{}) return std::nullopt;
        levels.push_back(level);
        at = parsed.ptr - name.data();
    }
    if (levels.size() == 1) return rgba_of(levels[0], levels[0], levels[0]);
    if (levels.size() == 3) return rgba_of(levels[0], levels[1], levels[2]);
    return std::nullopt;
}

}  // namespace espalier
