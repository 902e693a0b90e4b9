// The scores that apply to a model, for people.
#pragma once

#include "pipeline/report/figures.h"
#include "trainer/detector/detector.h"
#include "trainer/score/kept_boxes.h"

namespace espalier {

/// What the scores that need no targets mean, a line for each; empty if there are none.
std::string fidelity_note(const Scores& scores);

/// How a detector's outputs are read, and whether that was inferred.
std::string detector_note(const Detector& detector);

/// "boxes: the source finds 539; 480 kept, 59 lost, 12 new".
std::string boxes_text(const BoxCounts& boxes);

std::string too_few_boxes_text(const BoxCounts& boxes);
inline constexpr std::string_view more_boxes_advice =
    "test on more pictures that hold what the model is to find (a tenth of a plain folder is "
    "tested, and all of one named val); check data.mean, data.std and data.channels; or lower "
    "model.detector.threshold";

/// "89.80%", or "-" for none.
std::string format_score(const Metric& metric, std::optional<double> score);

/// "89.80% ± 0.61". A command's score has no margin.
std::string format_with_margin(const Metric& metric, const Score& score);

/// "-0.20 points".
std::string format_change(const Metric& metric, double change);

/// "accuracy 89.80%, mean IoU 71.25%"; empty if there are none.
std::string scores_text(const Scores& scores);

/// "accuracy 89.80% ± 0.61 on 10,000 test samples".
std::string scores_with_margins(const Scores& scores, std::int64_t samples);

/// A row for each score of `pruned`: its name, both values and the change.
std::vector<TableRow> score_rows(const Scores& dense, const Scores& pruned);

}  // namespace espalier
