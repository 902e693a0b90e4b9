// What a config says of a detector. docs/reference/detectors.md explains each layout.
#pragma once

#include <optional>

#include "base/names.h"

namespace espalier {

enum class DetectorLayout { yolov5, yolov8, end_to_end, yolox, fastestdet, ssd };
inline constexpr Names<DetectorLayout, 6> detector_layout_names{
    {"yolov5", "yolov8", "end_to_end", "yolox", "fastestdet", "ssd"}};

/// What is unset is inferred, or is the layout's usual value.
struct DetectorSettings {
    std::optional<DetectorLayout> layout;
    std::optional<double> threshold;
    std::optional<double> iou;
    /// `detector: none`.
    bool off = false;

    bool operator==(const DetectorSettings&) const = default;
};

}  // namespace espalier
