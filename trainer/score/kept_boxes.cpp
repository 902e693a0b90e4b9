#include "trainer/score/kept_boxes.h"

#include <algorithm>

#include "trainer/detector/detector.h"

namespace espalier {

void KeptBoxes::add(const ObjectBoxes& source, const ObjectBoxes& found) {
    const std::int64_t kept = std::ranges::count_if(
        match_boxes(source, found), [](const auto& match) { return match.has_value(); });
    const auto tally = [&](GroupedSums& sums, std::int64_t& total, std::int64_t count) {
        const std::span<double> row = sums.row(pictures_);
        row[0] += static_cast<double>(count);
        row[1] += static_cast<double>(source.size());
        total += count;
    };
    tally(kept_, counts_.kept, kept);
    tally(added_, counts_.added, std::ssize(found) - kept);
    counts_.source += std::ssize(source);
    ++pictures_;
}

std::optional<Score> KeptBoxes::kept() const {
    if (counts_.source == 0) return std::nullopt;
    // The boxes of one picture tend to be lost together, which only the jackknife sees. But it sees
    // no doubt at all where none is lost.
    Score score = kept_.share();
    score.margin = std::max(*score.margin, jackknife_margin(score.replicates).value_or(0));
    return score;
}

std::optional<Score> KeptBoxes::added() const {
    return counts_.source > 0 ? std::optional(added_.score(mean_of_ratios)) : std::nullopt;
}

}  // namespace espalier
