#include "trainer/score/average_precision.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "trainer/score/jackknife.h"

namespace espalier {
namespace {

/// As NumPy's linspace gives them, to the last bit.
constexpr std::array least_overlaps{0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.8999999999999999,
                                    0.95};
constexpr std::size_t most_boxes_of_a_class = 100;
constexpr std::size_t recall_points = 101;

/// With a crowd, it is the share of the found box that lies inside.
double overlap_with_label(const Rectangle& found, const ObjectBox& label) {
    if (!label.crowd) return overlap(found, label.place);
    const double shared = intersection(found, label.place).area();
    return shared > 0 ? shared / found.area() : 0;
}

/// The last recall point that `recall` reaches. Point i is at i * 0.01, which can be over i / 100.
std::size_t recall_point(double recall) {
    const auto nearest = static_cast<std::size_t>(std::lround(recall * 100));
    return static_cast<double>(nearest) * 0.01 <= recall ? nearest : nearest - 1;
}

}  // namespace

void AveragePrecision::match(const ObjectBoxes& found, const ObjectBoxes& labelled,
                             std::span<Found> into) {
    std::vector<std::uint16_t> taken(labelled.size());
    std::vector<std::pair<std::size_t, double>> near;
    near.reserve(labelled.size());
    for (std::size_t box = 0; box < found.size(); ++box) {
        near.clear();
        for (std::size_t label = 0; label < labelled.size(); ++label) {
            const double shared = overlap_with_label(found[box].place, labelled[label]);
            if (shared >= least_overlaps[0]) near.emplace_back(label, shared);
        }
        for (std::size_t level = 0; level < least_overlaps.size() && !near.empty(); ++level) {
            const auto bit = static_cast<std::uint16_t>(1U << level);
            double best = least_overlaps[level];
            std::optional<std::size_t> chosen;
            bool in_crowd = false;
            for (const auto& [label, shared] : near) {
                if (labelled[label].crowd) {
                    in_crowd = in_crowd || shared >= least_overlaps[level];
                } else if ((taken[label] & bit) == 0 && shared >= best) {
                    best = shared;
                    chosen = label;
                }
            }
            if (chosen) {
                taken[*chosen] |= bit;
                into[box].right |= bit;
            } else if (in_crowd) {
                into[box].in_crowd |= bit;
            }
        }
    }
}

void AveragePrecision::add(const ObjectBoxes& found, const ObjectBoxes& labelled) {
    const auto group = static_cast<std::uint16_t>(pictures_++ % jackknife_groups);
    std::map<std::int32_t, std::pair<ObjectBoxes, ObjectBoxes>> by_class;
    for (const ObjectBox& box : found) {
        if (!std::isnan(box.score)) by_class[box.label].first.push_back(box);
    }
    for (const ObjectBox& box : labelled) by_class[box.label].second.push_back(box);
    for (auto& [label, lists] : by_class) {
        auto& [boxes, labels] = lists;
        std::ranges::stable_sort(boxes, std::greater{}, &ObjectBox::score);
        boxes.resize(std::min(boxes.size(), most_boxes_of_a_class));
        Class& kept = classes_[label];
        kept.labels.resize(jackknife_groups);
        kept.labels[group] += std::ranges::count(labels, false, &ObjectBox::crowd);
        for (const ObjectBox& box : boxes) kept.found.push_back({box.score, group});
        match(boxes, labels, std::span(kept.found).last(boxes.size()));
    }
}

/// Element g is the average precision without group g, where `labels[g]` labels are left.
/// Precision only rises at a right box, so the others cost one count each, whatever the groups.
std::vector<double> AveragePrecision::precisions(std::span<const Found> ranked,
                                                 std::span<const std::int64_t> labels,
                                                 std::size_t bit) {
    std::vector<std::array<double, recall_points>> best(labels.size());
    std::vector<double> seen_in(labels.size());
    std::vector<double> right_in(labels.size());
    double seen = 0;
    double right = 0;
    for (const Found& box : ranked) {
        if ((box.in_crowd >> bit & 1) != 0) continue;
        ++seen;
        ++seen_in[box.group];
        if ((box.right >> bit & 1) == 0) continue;
        ++right;
        ++right_in[box.group];
        for (std::size_t group = 0; group < labels.size(); ++group) {
            if (group == box.group) continue;
            const double hits = right - right_in[group];
            double& peak = best[group][recall_point(hits / static_cast<double>(labels[group]))];
            peak = std::max(peak, hits / (seen - seen_in[group]));
        }
    }
    std::vector<double> averages(labels.size());
    for (std::size_t group = 0; group < labels.size(); ++group) {
        double peak = 0;
        for (std::size_t point = recall_points; point-- > 0;) {
            peak = std::max(peak, best[group][point]);
            averages[group] += peak;
        }
        averages[group] /= static_cast<double>(recall_points);
    }
    return averages;
}

Score AveragePrecision::mean_over(std::size_t overlaps) const {
    // One group more, which has no pictures: leaving it out gives the score itself.
    const auto groups = static_cast<std::size_t>(std::min(pictures_, jackknife_groups)) + 1;
    std::vector<double> sums(groups);
    std::vector<double> counts(groups);
    for (const auto& [label, kept] : classes_) {
        const std::int64_t all = std::reduce(kept.labels.begin(), kept.labels.end());
        if (all == 0) continue;
        std::vector<std::int64_t> left(groups, all);
        for (std::size_t group = 0; group + 1 < groups; ++group) left[group] -= kept.labels[group];
        std::vector<Found> ranked = kept.found;
        std::ranges::stable_sort(ranked, std::greater{}, &Found::score);
        for (std::size_t level = 0; level < overlaps; ++level) {
            const std::vector<double> averages = precisions(ranked, left, level);
            for (std::size_t group = 0; group < groups; ++group) {
                sums[group] += averages[group];
                counts[group] += left[group] > 0 ? 1 : 0;
            }
        }
    }
    if (counts.back() == 0) {
        throw InputError(
            "no picture of the test data has a labelled box, crowds apart\n"
            "  check data.path and data.classes, or use data.format: images, which needs none");
    }
    std::ranges::transform(sums, counts, sums.begin(), std::divides{});
    Score result{sums.back()};
    sums.pop_back();
    result.margin = jackknife_margin(sums);
    if (result.margin) result.replicates = std::move(sums);
    return result;
}

Score AveragePrecision::map50() const {
    return mean_over(1);
}

Score AveragePrecision::map() const {
    return mean_over(least_overlaps.size());
}

}  // namespace espalier
