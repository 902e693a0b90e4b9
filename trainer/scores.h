// How good a model is on held-out data.
#pragma once

#include <array>
#include <optional>
#include <string_view>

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

struct Metric {
    /// For people, and in JSON.
    std::string_view name;
    std::string_view key;
    std::optional<double> Scores::*field;
    /// Otherwise it is an error, and less is better.
    bool is_fraction = true;

    /// How much worse `after` is.
    double loss(double before, double after) const {
        return is_fraction ? before - after : after - before;
    }
};

inline constexpr std::array all_metrics{Metric{"accuracy", "accuracy", &Scores::accuracy},
                                        Metric{"mean IoU", "mean_iou", &Scores::mean_iou},
                                        Metric{"RMSE", "rmse", &Scores::rmse, false},
                                        Metric{"agreement", "agreement", &Scores::agreement}};

}  // namespace espalier
