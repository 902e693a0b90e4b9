// Whether the exported model still works: its score against `accuracy_floor`, or the default one.
// floor_text.h words the verdict.
#pragma once

#include "pipeline/report/run_report.h"
#include "pipeline/run/plan.h"

namespace espalier {

/// Keeping 85% of each class gives an overlap of some 74%, and a constant answer under 50%.
inline constexpr double least_overlap = 2.0 / 3;

/// Of the decisions, by the default floor where there are no labels.
inline constexpr double default_share_kept = 0.85;

/// The highest such share that a model would meet; 0 if it has a fault that no floor should pass.
double share_kept(const Fidelity& fidelity);

/// Throws InputError if the run will not have the scores that its floor needs.
void check_floor_can_be_judged(const RunPlan& plan);

struct EarlierModel {
    std::string_view name;
    Score score;
};

/// A score, and the worst that passes.
struct Demand {
    enum Origin { fixed, earlier_model, undecided_output };

    const Metric* metric;
    Score score;
    double limit;
    /// How far the score may be on the wrong side of the limit by the choice of samples alone.
    std::optional<double> margin;
    /// What it takes to understand the limit.
    Origin origin = fixed;
    /// Whether that margin is let pass.
    bool forgives = false;
    /// By this metric, if there is one.
    std::optional<EarlierModel> earlier;

    bool met_by(double value) const;

    /// Whether other samples would meet it too.
    bool surely_met() const;
};

struct FloorVerdict {
    /// The last four are in an export that meets its demands, where its score is no proof.
    enum Fault {
        none,
        demand_unmet,
        too_few_boxes,
        one_class,
        rarer_classes_lost,
        classes_only_guessed
    };
    /// The first step of the run after which the score was too low for good.
    enum Culprit { source, rounding, training, pruning };

    /// With a fault, only the one that it concerns.
    std::vector<Demand> demands;
    Fault fault = none;
    Culprit culprit = pruning;

    /// Reasons to doubt a verdict that has no fault.
    bool samples_alike = false;
    bool guessed_values_stray = false;
    bool decisions_changed = false;
    bool many_new_boxes = false;
    bool few_boxes = false;
};

/// `report` has its scores. Nothing if the floor is off, or if the run has no earlier model to hold
/// the export to.
std::optional<FloorVerdict> judge_floor(const Config& config, const RunReport& report);

}  // namespace espalier
