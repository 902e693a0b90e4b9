// The scores that apply to a model, for people.
#pragma once

#include "pipeline/figures.h"
#include "trainer/scores.h"

namespace espalier {

inline constexpr std::string_view agreement_note =
    "agreement compares the outputs with the unpruned model's; it is not mAP or any task's own "
    "score";

/// "89.80%", or "-" for none.
std::string format_score(const Metric& metric, std::optional<double> score);

/// "-0.20 points".
std::string format_change(const Metric& metric, double change);

/// "accuracy 89.80%, mean IoU 71.25%"; empty if there are none.
std::string scores_text(const Scores& scores);

/// A row for each score of `pruned`: its name, both values and the change.
std::vector<TableRow> score_rows(const Scores& dense, const Scores& pruned);

}  // namespace espalier
