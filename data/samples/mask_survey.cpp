#include "data/samples/mask_survey.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "data/mapped_file.h"

namespace espalier {
namespace {

/// Where a later surprise would be refused as it is read, the survey ends after this many.
constexpr std::int64_t pixels_surveyed = 32'000'000;

/// Masks with more are photographs, or have soft edges.
constexpr std::size_t most_mask_colours = 1024;

struct MaskHeaders {
    std::set<std::vector<Rgba>> palettes;
    bool some_direct = false;
    bool some_coloured = false;
    bool some_alpha = false;
    /// An optimiser writes a few greys as a palette, and then the greys are the numbers.
    bool only_grey_palettes = true;
};

MaskHeaders read_mask_headers(const std::vector<std::string>& files) {
    MaskHeaders all;
    for (const std::string& path : files) {
        const MappedFile file(path);
        MaskHeader header = at_place(path, [&] { return read_mask_header(file.bytes()); });
        all.some_direct |= header.palette.empty();
        all.some_coloured |= header.channels >= 3;
        all.some_alpha |= header.channels % 2 == 0;
        all.only_grey_palettes &= std::ranges::all_of(header.palette, is_grey);
        if (!header.palette.empty()) all.palettes.insert(std::move(header.palette));
    }
    return all;
}

bool has_stored_colours(const MaskSurvey& survey) {
    return std::ranges::any_of(survey.pixels,
                               [](const auto& entry) { return !entry.first.number; });
}

/// Returns how many pixels the file has.
std::int64_t add_pixels(const std::string& path, MaskSurvey& survey, std::size_t& colours) {
    const MappedFile file(path);
    const auto note = [&](const MaskPixel& pixel) -> std::uint32_t {
        // Lossless encoders put whatever packs best under full transparency.
        const bool hidden = alpha_of(pixel.colour) == 0 && !pixel.number;
        if (hidden && colours >= most_mask_colours / 2) return 0;
        if (!survey.pixels.try_emplace(pixel, path).second || pixel.number) return 0;
        if (++colours <= most_mask_colours) return 0;
        throw InputError(
            "takes the masks past {} colours, and each colour is a class\n"
            "  draw and resize the masks without smoothing, and keep only masks in their folder",
            most_mask_colours);
    };
    return element_count(at_place(path, [&] { return decode_mask(file.bytes(), note); }).shape);
}

/// It does if one stored value has two alphas, or if several lie under full transparency.
bool alpha_counts(const MaskSurvey& survey) {
    std::set<std::uint32_t> alphas;
    std::map<MaskPixel, std::uint32_t> alpha_by_value;
    bool two_alphas = false;
    std::size_t hidden = 0;
    for (const auto& [pixel, file] : survey.pixels) {
        const std::uint32_t alpha = alpha_of(pixel.colour);
        const MaskPixel value{pixel.indexed ? std::nullopt : pixel.number,
                              made_opaque(pixel.colour)};
        const auto [entry, added] = alpha_by_value.emplace(value, alpha);
        alphas.insert(alpha);
        two_alphas |= entry->second != alpha;
        if (added && alpha == 0) ++hidden;
    }
    return alphas.size() > 1 && (two_alphas || hidden > 1);
}

/// Only entries in use count. Two indices of one file may share a colour.
std::string palette_disagreement(const MaskSurvey& survey, const MaskHeaders& headers) {
    std::map<std::uint32_t, const std::pair<const MaskPixel, std::string>*> by_index;
    std::map<Rgba, const std::pair<const MaskPixel, std::string>*> by_colour;
    const auto in_one_palette = [&](std::size_t a, std::size_t b, Rgba colour) {
        return std::ranges::all_of(headers.palettes,
                                   [&](const std::vector<Rgba>& palette) {
                                       return std::max(a, b) >= palette.size() ||
                                              (palette[a] == colour && palette[b] == colour);
                                   }) &&
               std::ranges::any_of(headers.palettes, [&](const std::vector<Rgba>& palette) {
                   return std::max(a, b) < palette.size();
               });
    };
    for (const auto& entry : survey.pixels) {
        const auto& [pixel, file] = entry;
        if (!pixel.indexed) continue;
        const std::uint32_t index = pixel.number.value_or(0);
        if (const auto* other = by_index.emplace(index, &entry).first->second; other != &entry) {
            return fmt::format("index {} is {} in {} and {} in {}", index,
                               colour_name(other->first.colour), other->second,
                               colour_name(pixel.colour), file);
        }
        const auto* other = by_colour.emplace(pixel.colour, &entry).first->second;
        const std::uint32_t other_index = other->first.number.value_or(0);
        if (other == &entry || in_one_palette(index, other_index, pixel.colour)) continue;
        return fmt::format("{} is index {} in {} and {} in {}", colour_name(pixel.colour),
                           other_index, other->second, index, file);
    }
    return {};
}

MaskKind kind_of_masks(const MaskSurvey& survey, const MaskHeaders& headers) {
    std::set<Rgba> visible;
    for (const auto& [pixel, file] : survey.pixels) {
        if (alpha_of(pixel.colour) > 0) visible.insert(made_opaque(pixel.colour));
    }
    const bool indices_agree = survey.disagreement.empty();
    if (!headers.some_direct && indices_agree) return MaskKind::numbers;
    if (survey.alpha_counts && (headers.some_alpha || !indices_agree))
        return visible.size() == 1 ? MaskKind::alpha : MaskKind::colours;
    if (has_stored_colours(survey)) return MaskKind::colours;
    if (!headers.palettes.empty() && headers.only_grey_palettes) return MaskKind::shades;
    return indices_agree ? MaskKind::numbers : MaskKind::colours;
}

}  // namespace

MaskSurvey survey_masks(const std::vector<std::string>& files, const ColourClasses& known) {
    const MaskHeaders headers = read_mask_headers(files);
    const bool plain = !headers.some_coloured && !headers.some_alpha;
    if (plain && headers.palettes.empty()) return {};
    if (headers.palettes.size() == 1 && !headers.some_direct) {
        const std::vector<Rgba>& palette = *headers.palettes.begin();
        const auto in_its_place = [&](const auto& entry) {
            return entry.second < std::ssize(palette) &&
                   as_seen(palette[entry.second]) == entry.first;
        };
        if (std::ranges::all_of(known, in_its_place)) return {.palette = palette};
    }

    MaskSurvey survey;
    std::int64_t seen = 0;
    std::size_t colours = 0;
    const bool only_rgb = !headers.some_alpha && headers.palettes.empty();
    for (const std::string& file : files) {
        seen += add_pixels(file, survey, colours);
        const bool settled = colours == 0 ? only_rgb : !known.empty() && !headers.some_alpha;
        if (settled && seen > pixels_surveyed) break;
    }
    survey.alpha_counts = alpha_counts(survey);
    survey.disagreement = palette_disagreement(survey, headers);
    survey.kind = kind_of_masks(survey, headers);
    return survey;
}

}  // namespace espalier
