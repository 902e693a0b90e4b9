// The scores that apply to a model, for people.
#pragma once

#include "pipeline/report/figures.h"
#include "trainer/score/scores.h"

namespace espalier {

/// What the scores that need no targets mean, a line for each; empty if there are none.
std::string fidelity_note(const Scores& scores);

/// "89.80%", or "-" for none.
std::string format_score(const Metric& metric, std::optional<double> score);

/// "89.80% ± 0.61".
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
