// How good a model is on held-out data.
#pragma once

#include <optional>

namespace espalier {

/// Each is set if the data allows it.
struct Scores {
    /// The share of samples, or of pixels, whose largest logit is their label's.
    std::optional<double> accuracy;
    /// Intersection over union, averaged over the classes that are in the masks or the predictions.
    std::optional<double> mean_iou;
    std::optional<double> rmse;
    /// 1 - |y - t| / |t| in the Euclidean norm, for the output y that is furthest from the unpruned
    /// model's t. It is no task's own metric, and so not mAP.
    std::optional<double> agreement;

    bool operator==(const Scores&) const = default;
};

}  // namespace espalier
