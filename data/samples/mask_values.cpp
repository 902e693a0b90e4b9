#include "data/samples/mask_values.h"

#include <algorithm>

#include "base/error.h"
#include "data/samples/mask_survey.h"

namespace espalier {
namespace {

/// Those of the model's names that are colours.
ColourClasses recorded_colours(const ModelClasses& model) {
    ColourClasses classes;
    for (std::int64_t i = 0; i < std::ssize(model.names); ++i) {
        const auto colour = parse_colour(model.names[i]);
        if (colour && colour_name(*colour) == model.names[i]) classes.emplace(*colour, i);
    }
    return classes;
}

ColourClasses given_colours(const DataSettings& settings) {
    ColourClasses classes;
    for (const auto& [name, number] : settings.named_classes) {
        const auto colour = parse_colour(name);
        if (!colour) {
            throw InputError(
                "data.classes has '{}', and for masks its keys are numbers or colours\n"
                "  write a colour as '#ff0000', in quotes, or as transparent",
                name);
        }
        if (!classes.emplace(*colour, number).second)
            throw InputError("data.classes has {} twice\n  remove one", colour_name(*colour));
    }
    return classes;
}

std::optional<std::int64_t> class_of_colour(const ColourClasses& classes, Rgba colour,
                                            bool alpha_counts) {
    auto entry = classes.find(as_seen(colour));
    if (entry == classes.end() && !alpha_counts) entry = classes.find(made_opaque(colour));
    return entry == classes.end() ? std::nullopt : std::optional(entry->second);
}

MaskValue by_colour(ColourClasses classes, bool alpha_counts) {
    return [classes = std::move(classes), alpha_counts](const MaskPixel& pixel) {
        if (const auto number = class_of_colour(classes, pixel.colour, alpha_counts))
            return static_cast<std::uint32_t>(*number);
        const std::string name = colour_name(as_seen(pixel.colour));
        throw InputError(
            "has the colour {}, which is none of the classes\n  give its class's number in {}",
            name, classes_setting({name}, {"N"}));
    };
}

MaskValue by_number(MaskKind kind) {
    return [kind](const MaskPixel& pixel) -> std::uint32_t {
        if (kind == MaskKind::alpha) return alpha_of(pixel.colour);
        if (kind == MaskKind::shades && pixel.indexed) return pixel.colour >> 24;
        if (pixel.number) return *pixel.number;
        throw InputError(
            "has the colour {}, and the first masks have only greys\n"
            "  give each colour's class, as in data.classes: {{'#000000': 0, '{}': 1}}",
            colour_name(pixel.colour), colour_name(pixel.colour));
    };
}

/// Whether the masks have numbers that are classes, or that the config has its own use for.
bool hold_numbers(const MaskSurvey& survey, const DataSettings& settings,
                  const ModelClasses& model) {
    if (survey.kind == MaskKind::colours) return false;
    if (survey.kind == MaskKind::numbers || !settings.classes.empty()) return true;
    const MaskValue value_of = by_number(survey.kind);
    return std::ranges::all_of(survey.pixels, [&](const auto& entry) {
        const std::int64_t value = value_of(entry.first);
        return model.has(value) ||
               (value == settings.ignore_label && survey.kind != MaskKind::alpha);
    });
}

/// Transparent and black come first.
ColourClasses in_colour_order(const MaskSurvey& survey) {
    ColourClasses classes;
    for (const auto& entry : survey.pixels) classes.emplace(survey.colour_of(entry.first), 0);
    std::int64_t next = 0;
    for (auto& entry : classes) entry.second = next++;
    return classes;
}

/// PASCAL VOC's map, which labelme shares, deals an index's bits to red, green and blue in turn,
/// from the highest bit of each down.
Rgba voc_colour(std::uint32_t index) {
    Rgba colour = opaque_black;
    for (int bit = 0; bit < 8; ++bit) colour |= (index >> bit & 1) << (31 - bit % 3 * 8 - bit / 3);
    return colour;
}

/// Nothing unless every colour is that of one of the model's classes, or of VOC's borders.
std::optional<ColourClasses> as_voc(ColourClasses classes, const DataSettings& settings,
                                    const ModelClasses& model) {
    constexpr std::uint32_t border = 255;
    for (auto& [colour, number] : classes) {
        number = 0;
        while (number <= border && voc_colour(number) != colour) ++number;
        const bool mapped = settings.classes.contains(number);
        if (number > border || !(model.has(number) || number == border || mapped))
            return std::nullopt;
    }
    return classes;
}

InputError unknown_colours(const MaskSurvey& survey, const ColourClasses& known,
                           const ModelClasses& model) {
    std::map<Rgba, std::string> unknown;
    for (const auto& [pixel, file] : survey.pixels) {
        if (!class_of_colour(known, pixel.colour, survey.alpha_counts))
            unknown.emplace(survey.colour_of(pixel), file);
    }
    std::vector<std::string> names;
    names.reserve(unknown.size());
    for (const auto& entry : unknown) names.push_back(colour_name(entry.first));
    const std::string setting = classes_setting(names, std::vector<std::string>(names.size(), "N"));
    const std::string& file = unknown.rbegin()->second;
    const std::string cause =
        survey.disagreement.empty()
            ? ""
            : fmt::format(
                  "\n  their indices cannot serve, since {}; if those are the classes, save "
                  "them as greys",
                  survey.disagreement);
    if (!known.empty()) {
        return InputError(
            "{}: has the colour {}, and the model's classes are {}{}\n"
            "  give the number of each other colour's class: {}\n"
            "  to train it on these as new classes, set data.classes: sorted",
            file, names.back(), some_names(model.names), cause, setting);
    }
    if (!model.has(std::ssize(names) - 1)) {
        return InputError(
            "{}: has the colour {}; the masks have {} colours, and the model has {} classes{}\n"
            "  draw and resize the masks without smoothing, give the model {} outputs, or give the "
            "number of each colour's class: {}",
            file, names.back(), names.size(), model.count.value_or(0), cause, names.size(),
            setting);
    }
    return InputError(
        "{}: has the colour {}, and which of the model's classes each colour is, is not known{}\n"
        "  give their numbers: {}\n"
        "  to train it on these as new classes, set data.classes: sorted",
        file, names.back(), cause, setting);
}

bool all_known(const MaskSurvey& survey, const ColourClasses& known) {
    return !survey.pixels.empty() && std::ranges::all_of(survey.pixels, [&](const auto& entry) {
        return class_of_colour(known, entry.first.colour, survey.alpha_counts).has_value();
    });
}

/// With these, a model reads the same masks in colours or behind another palette. VOC's need none.
std::vector<std::string> palette_names(const std::vector<Rgba>& palette,
                                       const ModelClasses& model) {
    std::vector<std::string> names;
    bool voc = true;
    for (std::uint32_t i = 0; i < palette.size() && model.has(i); ++i) {
        if (std::ranges::count(names, colour_name(palette[i])) > 0) return {};
        names.push_back(colour_name(palette[i]));
        voc = voc && palette[i] == voc_colour(i);
    }
    return voc ? std::vector<std::string>() : names;
}

/// The greys of a palette that all masks share, if it has only those, and none twice.
std::vector<std::int64_t> distinct_greys(const std::vector<Rgba>& palette) {
    std::vector<std::int64_t> greys;
    for (const Rgba colour : palette) {
        if (!is_grey(colour) || std::ranges::count(greys, colour >> 24) > 0) return {};
        greys.push_back(colour >> 24);
    }
    return greys;
}

/// An optimiser writes a few greys as a palette, in any order. The greys are then the labels if
/// `data.classes` maps them all, or if they are classes themselves.
bool greys_are_labels(const MaskSurvey& survey, const DataSettings& settings,
                      const ModelClasses& model) {
    const std::vector<std::int64_t> greys = distinct_greys(survey.palette);
    const auto is_label = [&](std::int64_t value) {
        return value == settings.ignore_label ||
               (settings.classes.empty() ? model.count && model.has(value)
                                         : settings.classes.contains(value));
    };
    // Black and white are two classes, even if 255 is what other masks ignore.
    const auto ignored = std::ranges::count(greys, settings.ignore_label.value_or(-1));
    return std::ssize(greys) - ignored > 1 && std::ranges::all_of(greys, is_label);
}

/// One colour on black or on nothing, for a model of two classes.
bool is_one_colour_on_ground(const ColourClasses& sorted, const ModelClasses& model) {
    const Rgba ground = sorted.begin()->first;
    return model.count == 2 && sorted.size() <= 2 &&
           (ground == transparent || ground == opaque_black);
}

}  // namespace

MaskValue mask_values(const std::vector<std::string>& files, const DataSettings& settings,
                      const ModelClasses& model) {
    ColourClasses known = recorded_colours(model);
    if (!settings.named_classes.empty()) {
        ColourClasses given = given_colours(settings);
        given.merge(known);
        const bool alpha_counts = survey_masks(files, given).alpha_counts;
        return by_colour(std::move(given), alpha_counts);
    }
    if (!settings.classes.empty()) known.clear();
    const MaskSurvey survey = survey_masks(files, known);
    if (all_known(survey, known)) return by_colour(std::move(known), survey.alpha_counts);
    if (known.empty() && greys_are_labels(survey, settings, model))
        return by_number(MaskKind::shades);
    if (known.empty() && settings.classes.empty() &&
        !std::ranges::is_sorted(distinct_greys(survey.palette))) {
        throw InputError(
            "{}: its palette has lighter greys before darker, so either its indices or its greys "
            "may "
            "be the classes\n  give each grey's class, as in data.classes: {{0: 0, 255: 1}}",
            files[0]);
    }
    if (hold_numbers(survey, settings, model)) return by_number(survey.kind);
    if (!known.empty()) throw unknown_colours(survey, known, model);

    ColourClasses sorted = in_colour_order(survey);
    if (!settings.sorted_classes) {
        if (auto voc = as_voc(sorted, settings, model))
            return by_colour(std::move(*voc), survey.alpha_counts);
        if (!is_one_colour_on_ground(sorted, model)) throw unknown_colours(survey, known, model);
    }
    return by_colour(std::move(sorted), survey.alpha_counts);
}

std::vector<std::string> mask_names_to_learn(const std::vector<std::string>& files,
                                             const DataSettings& settings,
                                             const ModelClasses& model) {
    std::map<std::string, std::int64_t> names;
    for (const auto& [colour, number] : given_colours(settings))
        names[colour_name(colour)] = number;
    if (!names.empty()) return renamed_classes(model, names);
    const bool afresh = model.untrained || settings.sorted_classes;
    if (!settings.classes.empty() || !(afresh || model.names.empty())) return {};

    const MaskSurvey survey = survey_masks(files);
    if (greys_are_labels(survey, settings, model)) return {};
    if (hold_numbers(survey, settings, model)) return palette_names(survey.palette, model);
    if (!afresh) return {};
    const ColourClasses sorted = in_colour_order(survey);
    if (!settings.sorted_classes && as_voc(sorted, settings, model)) return {};
    if (!model.has(std::ssize(sorted) - 1)) throw unknown_colours(survey, {}, model);
    for (const auto& [colour, number] : sorted) names[colour_name(colour)] = number;
    return renamed_classes({model.count}, names);
}

}  // namespace espalier
