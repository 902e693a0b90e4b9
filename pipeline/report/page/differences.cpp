// The pictures on which the export differs most from the source, side by side.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "data/codecs/image.h"
#include "pipeline/report/page/html.h"
#include "pipeline/report/page/sections.h"

namespace espalier {
namespace {

/// Each drawing's longer side in its own units, which are about a pixel on the screen.
constexpr double drawing_size = 240;
constexpr double tag_height = 11;

/// Of one kind in one drawing. More would hide the picture.
constexpr std::size_t most_boxes_drawn = 100;
constexpr std::size_t most_tags = 8;

/// A picture with more boxes than this is drawn larger, and its kept boxes have no tags.
constexpr std::size_t crowded = 20;

/// Okabe and Ito's colours for the colour-blind, and some more, without the red of a change.
constexpr std::array<Rgba, 10> class_colours{0x0072b2ff, 0xe69f00ff, 0x009e73ff, 0xf0e442ff,
                                             0x56b4e9ff, 0xcc79a7ff, 0x7b4fd0ff, 0x8c5a2bff,
                                             0x99dd55ff, 0x00e5d0ff};
constexpr Rgba changed_colour = 0xff2d2dff;

Rgba colour_of_class(std::int64_t label) {
    return label < 0 ? opaque_black : class_colours[label % std::ssize(class_colours)];
}

std::string class_html(const RunReport& report, std::int64_t label) {
    if (label < 0) return "not a number";
    const auto name = report.class_names.find(label);
    return name == report.class_names.end() ? fmt::format("class {}", label)
                                            : escaped(name->second);
}

/// A tiny picture is shown pixel by pixel, which JPEG would smear.
bool is_tiny(const Raster& picture) {
    return std::max(picture.shape[1], picture.shape[2]) <= 64;
}

std::string picture_address(const Raster& picture) {
    const auto& planes = std::get<std::vector<std::uint8_t>>(picture.values);
    const auto channels = static_cast<std::size_t>(picture.shape[0]);
    std::string pixels(planes.size(), '\0');
    for (std::size_t i = 0; i < pixels.size(); ++i)
        pixels[i] =
            static_cast<char>(planes[i % channels * (planes.size() / channels) + i / channels]);
    return is_tiny(picture)
               ? data_address("png", encode_png(pixels, picture.shape[2], picture.shape[0]))
               : data_address("jpeg", encode_jpeg(pixels, picture.shape[2], picture.shape[0]));
}

/// The drawings of one picture, which share one copy of it.
class Drawings {
public:
    Drawings(const PictureDifference& difference, std::size_t number)
        : picture_(difference.picture),
          number_(number),
          scale_(drawing_size / static_cast<double>(std::max(difference.height, difference.width))),
          width_(static_cast<double>(difference.width) * scale_),
          height_(static_cast<double>(difference.height) * scale_) {}

    const std::string& html() const { return html_; }

    std::string image(std::string_view address, bool sharp, std::string_view id = {}) const {
        return fmt::format(
            R"(<image {}{}width="{:.1f}" height="{:.1f}" preserveAspectRatio="none" href="{}"/>)",
            id, sharp ? "class=sharp " : "", width_, height_, address);
    }

    std::string picture() {
        if (std::exchange(embedded_, true))
            return fmt::format(R"(<use href="#picture{}"/>)", number_);
        return image(picture_address(picture_), is_tiny(picture_),
                     fmt::format("id=picture{} ", number_));
    }

    /// `colour_at` takes the index of one of the mask's pixels.
    std::string overlay(const Raster& mask, const auto& colour_at) const {
        std::string pixels(4 * element_count(mask.shape), '\0');
        for (std::size_t i = 0; i < pixels.size(); ++i)
            pixels[i] = static_cast<char>(colour_at(i / 4) >> (24 - 8 * (i % 4)));
        return image(data_address("png", encode_png(pixels, mask.shape[2], 4)), true);
    }

    std::string rectangle(const ObjectBox& box, std::string_view kind,
                          std::string_view text) const {
        const auto& [left, top, right, bottom] = box.place;
        return fmt::format(
            R"(<rect class={} x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"><title>{}</title></rect>)",
            kind, left * scale_, top * scale_, (right - left) * scale_, (bottom - top) * scale_,
            text);
    }

    /// Above the box if there is room. Empty if it would cover another tag of this drawing.
    std::string tag(const ObjectBox& box, std::string_view kind, std::string_view text) {
        const double length = std::min(0.5 * tag_height * static_cast<double>(text.size()), width_);
        const double x = std::min(box.place.left * scale_, width_ - length);
        const double y = std::max(box.place.top * scale_ - tag_height, 0.0);
        const Rectangle place{x, y, x + length, y + tag_height};
        const auto covers = [&](const Rectangle& other) { return overlap(place, other) > 0; };
        if (tags_.size() == most_tags || std::ranges::any_of(tags_, covers)) return {};
        tags_.push_back(place);
        return fmt::format(R"(<text class={} x="{:.1f}" y="{:.1f}">{}</text>)", kind, x,
                           y + tag_height - 2.5, text);
    }

    void add(std::string_view svg, std::string_view caption) {
        html_ += fmt::format("<div><svg viewBox=\"0 0 {:.1f} {:.1f}\">{}</svg>\n<p>{}</p></div>\n",
                             width_, height_, svg, caption);
        tags_.clear();
    }

private:
    const Raster& picture_;
    std::size_t number_;
    double scale_;
    double width_;
    double height_;
    bool embedded_ = false;
    std::vector<Rectangle> tags_;
    std::string html_;
};

bool is_crowded(const BoxDifference& boxes) {
    return boxes.kept_before.size() + std::max(boxes.lost.size(), boxes.added.size()) > crowded;
}

/// The one class of a detector needs no number.
std::string box_html(const ObjectBox& box, const RunReport& report) {
    if (report.detector && report.detector->classes == 1 && report.class_names.empty())
        return fmt::format("{:.2f}", box.score);
    return fmt::format("{}: {:.2f}", class_html(report, box.label), box.score);
}

void draw(const BoxDifference& boxes, const RunReport& report, Drawings& drawings) {
    const auto side = [&](std::string_view model, const ObjectBoxes& kept,
                          const ObjectBoxes& changed, std::string_view change,
                          std::string_view remark) {
        // The changed boxes choose their tags first, and are drawn last.
        std::string rectangles;
        std::string tags;
        for (const auto& [list, kind] : {std::pair(&changed, change), {&kept, "kept"}}) {
            for (const ObjectBox& box :
                 std::span(*list).first(std::min(list->size(), most_boxes_drawn))) {
                const std::string text = box_html(box, report);
                rectangles.insert(0, drawings.rectangle(box, kind, text));
                if (list == &changed || !is_crowded(boxes)) tags += drawings.tag(box, kind, text);
            }
        }
        const std::size_t count = kept.size() + changed.size();
        drawings.add(drawings.picture() + rectangles + tags,
                     fmt::format("{}: {} {}, <b class={}>{} {}</b>{}", model, count,
                                 count == 1 ? "box" : "boxes", changed.empty() ? "ok" : change,
                                 changed.size(), change, remark));
    };
    side("source", boxes.kept_before, boxes.lost, "lost", "");
    side("result", boxes.kept_after, boxes.added, "new",
         boxes.kept_after.empty() ? "" : fmt::format("; IoU {:.2f}", 1 - boxes.drift));
}

/// The commonest classes of a mask, with their colours and shares.
std::string mask_legend(const std::vector<float>& mask, const RunReport& report) {
    constexpr std::size_t most_named = 4;
    std::map<std::int64_t, double> shares;
    for (const float label : mask)
        shares[std::lround(label)] += 1 / static_cast<double>(mask.size());
    std::vector<std::pair<std::int64_t, double>> ranked(shares.begin(), shares.end());
    std::ranges::stable_sort(ranked, std::greater{},
                             [](const auto& entry) { return entry.second; });
    std::vector<std::string> entries(std::min(ranked.size(), most_named));
    for (std::size_t i = 0; i < entries.size(); ++i) {
        const auto [label, share] = ranked[i];
        entries[i] = fmt::format("<i style=\"background:{}\"></i>{} ({})",
                                 colour_name(colour_of_class(label)), class_html(report, label),
                                 format_percent(share, 0));
    }
    return fmt::to_string(fmt::join(entries, "<br>"));
}

void draw(const MaskDifference& masks, const RunReport& report, Drawings& drawings) {
    constexpr Rgba half_opaque = 0xffffff80;
    constexpr Rgba veil = 0xffffffa0;
    const auto& before = std::get<std::vector<float>>(masks.before.values);
    const auto& after = std::get<std::vector<float>>(masks.after.values);
    const auto side = [&](std::string_view model, const std::vector<float>& mask) {
        const std::string colours = drawings.overlay(masks.before, [&](std::size_t at) {
            return colour_of_class(std::lround(mask[at])) & half_opaque;
        });
        drawings.add(drawings.picture() + colours,
                     fmt::format("{}<br>{}", model, mask_legend(mask, report)));
    };
    side("source", before);
    side("result", after);
    const std::string changes = drawings.overlay(masks.before, [&](std::size_t at) {
        return before[at] == after[at] ? veil : changed_colour;
    });
    drawings.add(drawings.picture() + changes,
                 fmt::format("<b class=lost>{} of the pixels differ</b>",
                             format_percent(masks.changed, masks.changed < 0.001 ? 3 : 1)));
}

void draw(const ClassDifference& classes, const RunReport& report, Drawings& drawings) {
    using Chance = ClassDifference::Chance;
    const bool changed = classes.source.label != classes.result.label;
    const auto side = [&](std::string_view model, const Chance& own, const Chance& other,
                          double Chance::*field, std::string_view tone) {
        const auto chance = [&](const Chance& top) {
            const std::string name = class_html(report, top.label);
            if (top.label < 0 || std::isnan(top.*field)) return std::string(name);
            return fmt::format("{} ({})", name, format_percent(top.*field));
        };
        drawings.add(drawings.picture(),
                     fmt::format("{}<br><b class={}>{}</b><br>{}", model, changed ? tone : "ok",
                                 chance(own), changed ? chance(other) : ""));
    };
    side("source", classes.source, classes.result, &Chance::before, "lost");
    side("result", classes.result, classes.source, &Chance::after, "new");
}

void draw(const OutputDifference& outputs, const RunReport& /*report*/, Drawings& drawings) {
    drawings.add(drawings.picture(), "input");
    drawings.add(drawings.image(picture_address(outputs.before), is_tiny(outputs.before)),
                 "source");
    drawings.add(drawings.image(picture_address(outputs.after), is_tiny(outputs.after)),
                 fmt::format("result: <b class=lost>differs by {:.3g} (RMS)</b>", outputs.error));
}

}  // namespace

std::string differences_html(const RunReport& report) {
    if (report.differences.empty()) return {};
    const auto& first = report.differences[0].change;
    std::string html = fmt::format(
        "<p class=note>Of {} test pictures, those on which the result differs most from the "
        "source.{}</p>\n<div class=\"differences{}\">\n",
        format_count(report.samples),
        std::holds_alternative<BoxDifference>(first)
            ? " <b class=lost>Lost</b> boxes are red, <b class=new>new</b> ones blue, and kept "
              "ones white. IoU is that of the kept ones."
            : "",
        std::holds_alternative<ClassDifference>(first) ? " classes" : "");
    for (std::size_t i = 0; i < report.differences.size(); ++i) {
        const PictureDifference& difference = report.differences[i];
        Drawings drawings(difference, i);
        std::visit([&](const auto& change) { draw(change, report, drawings); }, difference.change);
        const auto* boxes = std::get_if<BoxDifference>(&difference.change);
        // Folders of classes often repeat a file's name.
        const std::filesystem::path place = difference.place;
        html += fmt::format(
            "<figure{}>\n<figcaption title=\"{}\">{}</figcaption>\n<div>\n{}</div>\n</figure>\n",
            boxes != nullptr && is_crowded(*boxes) ? " class=crowded" : "",
            escaped(difference.place),
            escaped((place.parent_path().filename() / place.filename()).string()), drawings.html());
    }
    return html + "</div>\n";
}

}  // namespace espalier
