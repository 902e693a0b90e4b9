// How good a model is on held-out data.
#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

namespace espalier {

struct Score {
    double value = 0;
    /// Two standard errors: about 19 times in 20, the score on endless such samples is this near.
    /// Unset if there are too few samples to tell.
    std::optional<double> margin;
    /// The value with each group of samples left out in turn. Two models' replicates on the same
    /// data give the margin of their difference; see trainer/score/jackknife.h.
    std::vector<double> replicates;

    bool operator==(const Score&) const = default;
};

/// Each is set if the data allows it.
struct Scores {
    /// The share of samples, or of pixels, whose largest logit is their label's.
    std::optional<Score> accuracy;
    /// Intersection over union, averaged over the classes that are in the masks or the predictions.
    std::optional<Score> mean_iou;
    std::optional<Score> rmse;
    /// Against the model that this one came from; see trainer/score/fidelity.h.
    std::optional<Score> decisions_kept;
    std::optional<Score> agreement;
    /// The boxes that stand for none of the source's, over the number of those. It may be above 1.
    std::optional<Score> new_boxes;
    /// See trainer/score/average_precision.h.
    std::optional<Score> map50;
    std::optional<Score> map;
    /// What the user's own command prints.
    std::optional<Score> command;

    bool operator==(const Scores&) const = default;
};

struct Metric {
    /// For people, and in JSON.
    std::string_view name;
    std::string_view key;
    std::optional<Score> Scores::*field;
    bool is_fraction = true;
    bool more_is_better = true;

    std::optional<double> of(const Scores& scores) const {
        return scores.*field ? std::optional((scores.*field)->value) : std::nullopt;
    }

    /// How much worse `after` is.
    double loss(double before, double after) const {
        return more_is_better ? before - after : after - before;
    }

    bool operator==(const Metric&) const = default;
};

inline constexpr Metric accuracy_metric{"accuracy", "accuracy", &Scores::accuracy};
inline constexpr Metric mean_iou_metric{"mean IoU", "mean_iou", &Scores::mean_iou};
inline constexpr Metric rmse_metric{"RMSE", "rmse", &Scores::rmse, false, false};
inline constexpr Metric decisions_metric{"decisions kept", "decisions_kept",
                                         &Scores::decisions_kept};
inline constexpr Metric agreement_metric{"agreement", "agreement", &Scores::agreement};
inline constexpr Metric new_boxes_metric{"new boxes", "new_boxes", &Scores::new_boxes, true, false};
inline constexpr Metric map50_metric{"mAP50", "map50", &Scores::map50};
inline constexpr Metric map_metric{"mAP", "map", &Scores::map};
inline constexpr Metric command_metric{"command's score", "command_score", &Scores::command, false};

inline constexpr std::array all_metrics{command_metric,   accuracy_metric,  mean_iou_metric,
                                        rmse_metric,      map50_metric,     map_metric,
                                        decisions_metric, new_boxes_metric, agreement_metric};

}  // namespace espalier
