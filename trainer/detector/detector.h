// Turns a detector's outputs into boxes. layouts.h finds the `Detector` of a model.
#pragma once

#include "data/batches/dataset.h"
#include "trainer/detector/settings.h"

namespace espalier {

/// How to read a model's outputs, at any size of input. An anchor is one place at which the model
/// proposes a box; it has a row of values.
struct Detector {
    /// What a box's four values count in. `cells` are YOLOX's offsets from its grid.
    enum class Units { pixels, fractions, cells };

    DetectorLayout layout = DetectorLayout::yolov8;
    /// A box is found if its score is above this.
    double threshold = 0;
    /// Of two boxes of one class that overlap by more than this, the less sure one is dropped.
    /// Unset if the layout drops none.
    std::optional<double> iou;
    /// Not counting a background. Unset if the output holds the classes' numbers, not their scores.
    std::optional<std::int64_t> classes;

    /// The outputs that hold the boxes and the scores. They differ only under `ssd`.
    std::size_t box_output = 0;
    std::size_t score_output = 0;
    /// Whether each of those is batch x values x anchors, and not batch x anchors x values.
    bool box_anchors_last = false;
    bool score_anchors_last = false;
    /// Left, top, right and bottom; otherwise the centre, the width and the height.
    bool corners = false;
    /// Unset if the graph does not show them. The size of the values then tells.
    std::optional<Units> units;
    /// Whether the first score is that of the background. The next class is then number 0.
    bool background = false;
    /// The values after the scores, such as mask coefficients or keypoints.
    std::int64_t extras = 0;
    /// Whether the layout was found, and not given.
    bool inferred = false;

    /// Whether the model was trained on pictures that keep their proportions.
    bool letterbox() const {
        return layout != DetectorLayout::fastestdet && layout != DetectorLayout::ssd;
    }
    bool reads(std::size_t output) const { return output == box_output || output == score_output; }
    bool operator==(const Detector&) const = default;
};

/// The most that `detect` gives for one picture.
inline constexpr std::size_t most_boxes = 1000;

/// For each sample of `batch`, the boxes in the model's `outputs`, the surest first. They are in
/// the pixels of the first input, and clipped to the picture. A box that is not finite, or that has
/// no area there, is left out. Throws InputError if YOLOX's grid does not fit the input.
std::vector<ObjectBoxes> detect(const Detector& detector, const std::vector<Tensor>& outputs,
                                const Batch& batch);

/// For each value of the output that has the boxes: whether it is among the `extras` of an anchor
/// that finds something.
std::vector<bool> extras_in_use(const Detector& detector, const std::vector<Tensor>& outputs);

/// Throws InputError if the `outputs` of a sound model cannot be meant as `detector` reads them.
void check_readable(const Detector& detector, const std::vector<Tensor>& outputs,
                    const Batch& batch);

/// For each of `before`, the index of the box in `after` that stands for it, if any: one of the
/// same class, with an overlap of a half or more. None stands for two, and the closest pairs come
/// first.
std::vector<std::optional<std::size_t>> match_boxes(const ObjectBoxes& before,
                                                    const ObjectBoxes& after);

}  // namespace espalier
