#include "trainer/detector/detector.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/error.h"
#include "trainer/detector/anchors.h"

namespace espalier {
namespace {

using Units = Detector::Units;

/// As in Ultralytics' own code. With `most_boxes`, it bounds the work of dropping duplicates.
constexpr std::size_t most_candidates = 30'000;
/// What the tail of an end-to-end YOLO keeps.
constexpr std::size_t most_end_to_end = 300;

struct Candidate {
    std::int64_t anchor;
    std::int32_t label;
    float score;
};

bool has_objectness(DetectorLayout layout) {
    return layout == DetectorLayout::yolov5 || layout == DetectorLayout::yolox ||
           layout == DetectorLayout::fastestdet;
}

/// One sample's outputs.
class Proposals {
public:
    Proposals(const Detector& detector, const std::vector<Tensor>& outputs, std::int64_t sample)
        : detector_(detector),
          boxes_(outputs.at(detector.box_output), detector.box_anchors_last, sample),
          scores_(outputs.at(detector.score_output), detector.score_anchors_last, sample),
          first_class_(detector.layout == DetectorLayout::ssd ? (detector.background ? 1 : 0)
                       : has_objectness(detector.layout)      ? 5
                                                              : 4),
          map_width_(outputs[detector.box_output].shape.back()) {}

    const AnchorTable& boxes() const { return boxes_; }

    /// Those above the threshold, the surest first. NaN is above nothing.
    std::vector<Candidate> candidates() const {
        std::vector<Candidate> found;
        for (std::int64_t anchor = 0; anchor < scores_.anchors(); ++anchor) {
            if (!detector_.classes) {
                add_row(anchor, found);
            } else if (detector_.layout == DetectorLayout::end_to_end) {
                for (std::int32_t label = 0; label < *detector_.classes; ++label)
                    add(anchor, label, scores_(anchor, first_class_ + label), found);
            } else {
                add_best_class(anchor, found);
            }
        }
        const auto kept = static_cast<std::ptrdiff_t>(
            std::min(found.size(), detector_.iou ? most_candidates : most_end_to_end));
        std::ranges::partial_sort(found, found.begin() + kept, {}, [](const Candidate& one) {
            return std::tuple(-one.score, one.anchor, one.label);
        });
        found.resize(kept);
        return found;
    }

    /// Of the `candidates`, not clipped.
    std::vector<Rectangle> places(const std::vector<Candidate>& candidates,
                                  PictureSize size) const {
        const Units units = detector_.units ? *detector_.units : units_by_size(candidates);
        const Shape strides = size.strides_for(boxes_.anchors());
        if (units == Units::cells && strides.empty() && !candidates.empty()) {
            throw InputError(
                "yolox's grids do not have {} cells in a picture of {}x{}\n"
                "  use a size that is a multiple of 32, or correct model.detector.layout",
                boxes_.anchors(), size.height, size.width);
        }
        const auto width = static_cast<double>(units == Units::fractions ? size.width : 1);
        const auto height = static_cast<double>(units == Units::fractions ? size.height : 1);
        std::vector<Rectangle> places;
        places.reserve(candidates.size());
        for (const Candidate& candidate : candidates) {
            const auto [x, y, w, h] = units == Units::cells
                                          ? off_the_grid(candidate.anchor, size, strides)
                                          : four_values(candidate.anchor);
            places.push_back(detector_.corners
                                 ? Rectangle{x * width, y * height, w * width, h * height}
                                 : Rectangle{(x - w / 2) * width, (y - h / 2) * height,
                                             (x + w / 2) * width, (y + h / 2) * height});
        }
        return places;
    }

    /// Whether every score is from 0 to 1, but for rounding, and every class a whole number.
    bool scores_are_sound() const {
        constexpr double slack = 0.02;
        const auto is_wild = [](double score) { return score < -slack || score > 1 + slack; };
        const std::int64_t objectness = detector_.layout == DetectorLayout::fastestdet ? 0 : 4;
        for (std::int64_t anchor = 0; anchor < scores_.anchors(); ++anchor) {
            if (has_objectness(detector_.layout) && is_wild(scores_(anchor, objectness)))
                return false;
            for (std::int64_t label = 0; label < detector_.classes.value_or(1); ++label) {
                if (is_wild(scores_(anchor, first_class_ + label))) return false;
            }
            if (!detector_.classes && std::abs(std::remainder(scores_(anchor, 5), 1.0)) > 0.25)
                return false;
        }
        return true;
    }

private:
    void add(std::int64_t anchor, std::int32_t label, double score,
             std::vector<Candidate>& found) const {
        if (score > detector_.threshold && std::isfinite(score))
            found.push_back({anchor, label, static_cast<float>(score)});
    }

    void add_row(std::int64_t anchor, std::vector<Candidate>& found) const {
        constexpr double most_classes = 1 << 24;
        const double label = std::round(scores_(anchor, 5));
        if (label >= 0 && label < most_classes)
            add(anchor, static_cast<std::int32_t>(label), scores_(anchor, 4), found);
    }

    void add_best_class(std::int64_t anchor, std::vector<Candidate>& found) const {
        std::int32_t best = 0;
        double score = 0;
        for (std::int32_t label = 0; label < *detector_.classes; ++label) {
            if (const double own = scores_(anchor, first_class_ + label); own > score) {
                score = own;
                best = label;
            }
        }
        if (detector_.layout == DetectorLayout::fastestdet) {
            score = std::pow(scores_(anchor, 0), 0.6) * std::pow(score, 0.4);
        } else if (has_objectness(detector_.layout)) {
            score *= scores_(anchor, 4);
        }
        add(anchor, best, score, found);
    }

    /// No real box in pixels lies within so few of the picture's corner.
    Units units_by_size(const std::vector<Candidate>& candidates) const {
        const bool yolox = detector_.layout == DetectorLayout::yolox;
        const double most = yolox ? 8 : 2;
        const auto large = std::ranges::count_if(candidates, [&](const Candidate& candidate) {
            return std::ranges::max(four_values(candidate.anchor)) > most;
        });
        if (2 * large > std::ssize(candidates)) return Units::pixels;
        return yolox ? Units::cells : Units::fractions;
    }

    std::array<double, 4> four_values(std::int64_t anchor) const {
        if (detector_.layout != DetectorLayout::fastestdet)
            return {boxes_(anchor, 0), boxes_(anchor, 1), boxes_(anchor, 2), boxes_(anchor, 3)};
        const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
        const std::int64_t rows = boxes_.anchors() / map_width_;
        const auto [row, column] = std::div(anchor, map_width_);
        return {
            (static_cast<double>(column) + std::tanh(boxes_(anchor, 1))) /
                static_cast<double>(map_width_),
            (static_cast<double>(row) + std::tanh(boxes_(anchor, 2))) / static_cast<double>(rows),
            sigmoid(boxes_(anchor, 3)), sigmoid(boxes_(anchor, 4))};
    }

    /// YOLOX gives an offset from the cell's corner and the logarithm of a size, both in cells.
    std::array<double, 4> off_the_grid(std::int64_t anchor, PictureSize size,
                                       const Shape& strides) const {
        auto level = strides.begin();
        std::int64_t cell = anchor;
        for (; cell >= size.cells_at(*level); ++level) cell -= size.cells_at(*level);
        const auto [row, column] = std::div(cell, size.columns_at(*level));
        const auto stride = static_cast<double>(*level);
        const auto [x, y, w, h] = four_values(anchor);
        return {(static_cast<double>(column) + x) * stride, (static_cast<double>(row) + y) * stride,
                std::exp(w) * stride, std::exp(h) * stride};
    }

    const Detector& detector_;
    AnchorTable boxes_;
    AnchorTable scores_;
    std::int64_t first_class_;
    /// Of FastestDet's one grid.
    std::int64_t map_width_;
};

Rectangle frame_of(const Batch& batch, std::int64_t sample) {
    if (!batch.frames.empty()) return batch.frames[sample];
    const PictureSize size = PictureSize::of(batch.inputs[0].shape);
    return {0, 0, static_cast<double>(size.width), static_cast<double>(size.height)};
}

bool shows_in(const Rectangle& place, const Rectangle& frame) {
    return std::isfinite(place.left + place.top + place.right + place.bottom) &&
           intersection(place, frame).area() > 0;
}

}  // namespace

std::vector<ObjectBoxes> detect(const Detector& detector, const std::vector<Tensor>& outputs,
                                const Batch& batch) {
    std::vector<ObjectBoxes> samples(batch.inputs[0].shape[0]);
    for (std::int64_t sample = 0; sample < std::ssize(samples); ++sample) {
        const Proposals proposals(detector, outputs, sample);
        const std::vector<Candidate> candidates = proposals.candidates();
        const std::vector<Rectangle> places =
            proposals.places(candidates, PictureSize::of(batch.inputs[0].shape));
        const Rectangle frame = frame_of(batch, sample);
        ObjectBoxes& kept = samples[sample];
        for (std::size_t i = 0; i < places.size() && kept.size() < most_boxes; ++i) {
            const auto hides_it = [&](const ObjectBox& surer) {
                return surer.label == candidates[i].label &&
                       overlap(surer.place, places[i]) > *detector.iou;
            };
            if (shows_in(places[i], frame) &&
                (!detector.iou || std::ranges::none_of(kept, hides_it)))
                kept.push_back({places[i], candidates[i].label, candidates[i].score});
        }
        for (ObjectBox& box : kept) box.place = intersection(box.place, frame);
    }
    return samples;
}

std::vector<bool> extras_in_use(const Detector& detector, const std::vector<Tensor>& outputs) {
    const Tensor& output = outputs.at(detector.box_output);
    std::vector<bool> used(output.values.size());
    for (std::int64_t sample = 0; sample < output.shape[0]; ++sample) {
        const Proposals proposals(detector, outputs, sample);
        const AnchorTable& table = proposals.boxes();
        for (const Candidate& candidate : proposals.candidates()) {
            for (std::int64_t back = 1; back <= detector.extras; ++back)
                used[table.index(candidate.anchor, table.columns() - back)] = true;
        }
    }
    return used;
}

void check_readable(const Detector& detector, const std::vector<Tensor>& outputs,
                    const Batch& batch) {
    constexpr std::int64_t fewest_to_tell_by = 8;
    for (std::int64_t sample = 0; sample < batch.inputs[0].shape[0]; ++sample) {
        const Proposals proposals(detector, outputs, sample);
        if (!proposals.scores_are_sound()) {
            throw InputError("{}", detector.classes ? "its scores would not all be from 0 to 1"
                                                    : "its rows do not end in a score and a class");
        }
        if (detector.units) continue;
        const std::vector<Rectangle> places =
            proposals.places(proposals.candidates(), PictureSize::of(batch.inputs[0].shape));
        const auto empty = std::ranges::count_if(
            places, [](const Rectangle& place) { return !(place.area() > 0); });
        if (empty >= fewest_to_tell_by && 2 * empty > std::ssize(places)) {
            throw InputError(
                "most of its boxes would have no area, as when they are offsets from anchors that "
                "the file does not hold");
        }
    }
}

std::vector<std::optional<std::size_t>> match_boxes(const ObjectBoxes& before,
                                                    const ObjectBoxes& after) {
    std::vector<std::tuple<double, std::size_t, std::size_t>> pairs;
    for (std::size_t i = 0; i < before.size(); ++i) {
        for (std::size_t j = 0; j < after.size(); ++j) {
            if (before[i].label != after[j].label) continue;
            if (const double shared = overlap(before[i].place, after[j].place); shared >= 0.5)
                pairs.emplace_back(-shared, i, j);
        }
    }
    std::ranges::sort(pairs);
    std::vector<std::optional<std::size_t>> matches(before.size());
    std::vector<bool> taken(after.size());
    for (const auto& [closeness, i, j] : pairs) {
        if (matches[i] || taken[j]) continue;
        matches[i] = j;
        taken[j] = true;
    }
    return matches;
}

}  // namespace espalier
