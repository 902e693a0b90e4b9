#include "trainer/score/expected_drop.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/batches/variation.h"
#include "trainer/objective.h"
#include "trainer/score/average_precision.h"
#include "trainer/score/decisions.h"
#include "trainer/score/shared_runs.h"

namespace espalier {
namespace {

/// Fewer photographs are each seen in several views, up to the second.
constexpr std::int64_t enough_views = 800;
constexpr std::int64_t most_views = 4;

/// All zeros if a chance is NaN.
std::vector<double> firm_decision(const std::vector<double>& chances) {
    std::vector<double> decision(chances.size());
    if (std::isfinite(std::reduce(chances.begin(), chances.end())))
        decision[std::ranges::max_element(chances) - chances.begin()] = 1;
    return decision;
}

std::vector<double> soft_decision(std::vector<double> chances) {
    const double sum = std::inner_product(chances.begin(), chances.end(), chances.begin(), 0.0);
    for (double& chance : chances) chance = sum > 0 ? chance * chance / sum : 0;
    return chances;
}

/// One output's scores by the source's chances: for the source and the model, firm and soft.
class ExpectedScores {
public:
    ExpectedScores(const DecisionRule& rule, const Shape& one_sample, bool are_chances)
        : are_chances_(are_chances),
          scores_(rule.axis ? one_sample[*rule.axis] : 1),
          step_(rule.axis ? element_count(
                                {one_sample.begin() + static_cast<std::ptrdiff_t>(*rule.axis) + 1,
                                 one_sample.end()})
                          : 1),
          each_sample_(element_count(one_sample) / scores_),
          made_(std::max<std::int64_t>(scores_, 2)),
          sums_(4, GroupedSums(is_map() ? 2 * made_.size() : 2)) {}

    bool is_map() const { return each_sample_ > 1; }

    void add(const Tensor& got, const Tensor& wanted, BatchShare share) {
        for (std::int64_t i = 0; i < share.samples * each_sample_; ++i) {
            const std::vector<double> truth = chances_at(wanted, i);
            const std::vector<double> own = chances_at(got, i);
            if (!std::isfinite(std::reduce(truth.begin(), truth.end()))) continue;
            const std::array decisions{firm_decision(truth), firm_decision(own),
                                       soft_decision(truth), soft_decision(own)};
            std::ranges::transform(made_, decisions[0], made_.begin(), std::plus{});
            for (std::size_t way = 0; way < decisions.size(); ++way)
                tally(truth, decisions[way], sums_[way].row(share.first + i / each_sample_));
        }
    }

    Score drop() const {
        const auto score = [&](std::size_t way) {
            return sums_[way].score([&](std::span<const double> all) {
                std::vector<double> sums(all.begin(), all.end());
                for (std::size_t c = 0; is_map() && c < made_.size(); ++c) {
                    if (!is_a_class(made_[c], std::reduce(made_.begin(), made_.end())))
                        sums[2 * c + 1] = 0;
                }
                return mean_of_ratios(sums);
            });
        };
        return std::ranges::max(difference(score(0), score(1)), difference(score(2), score(3)), {},
                                &Score::value);
    }

private:
    std::vector<double> chances_at(const Tensor& output, std::int64_t place) const {
        std::vector<float> scores(scores_);
        for (std::int64_t c = 0; c < scores_; ++c)
            scores[c] = output.values[(place / step_ * scores_ + c) * step_ + place % step_];
        return chances_of(scores, are_chances_);
    }

    /// Those right and all of them; in a map, each class's intersection and union.
    void tally(const std::vector<double>& truth, const std::vector<double>& decision,
               std::span<double> sums) const {
        if (!is_map()) {
            sums[0] += std::inner_product(truth.begin(), truth.end(), decision.begin(), 0.0);
            ++sums[1];
            return;
        }
        for (std::size_t c = 0; c < truth.size(); ++c) {
            sums[2 * c] += truth[c] * decision[c];
            sums[2 * c + 1] += truth[c] + decision[c] - truth[c] * decision[c];
        }
    }

    bool are_chances_;
    std::int64_t scores_, step_, each_sample_;
    /// How often the source decides on each class.
    std::vector<double> made_;
    std::vector<GroupedSums> sums_;
};

class ExpectedPrecision {
public:
    explicit ExpectedPrecision(const Detector& detector)
        : detector_(detector), even_odds_(odds_of(detector.threshold)) {
        const double least_odds = even_odds_ / 10;
        detector_.threshold = least_odds / (1 + least_odds);
    }

    void add(const std::vector<Tensor>& got, const std::vector<Tensor>& wanted, const Batch& batch,
             BatchShare share) {
        const std::vector<ObjectBoxes> before = detect(detector_, wanted, batch);
        const std::vector<ObjectBoxes> after = detect(detector_, got, batch);
        for (std::int64_t i = 0; i < share.samples; ++i) {
            for (Draw& draw : draws_) {
                ObjectBoxes labels = before[i];
                std::erase_if(labels, [&](const ObjectBox& box) {
                    return random_.uniform(0, 1) >= chance_of(box);
                });
                draw.labels += std::ssize(labels);
                draw.source.add(before[i], labels);
                draw.model.add(after[i], labels);
            }
        }
    }

    std::optional<Score> drop() const {
        std::optional<Score> sum;
        double count = 0;
        for (const Draw& draw : draws_) {
            if (draw.labels == 0) continue;
            const Score gain = difference(draw.model.map50(), draw.source.map50());
            sum = sum ? difference(*sum, gain) : scaled(gain, -1);
            ++count;
        }
        return sum ? std::optional(scaled(*sum, 1 / count)) : std::nullopt;
    }

private:
    static double odds_of(double score) {
        const double held = std::clamp(score, 1e-3, 1 - 1e-3);
        return held / (1 - held);
    }

    double chance_of(const ObjectBox& box) const {
        const double odds = std::pow(odds_of(box.score) / even_odds_, 2);
        return odds / (1 + odds);
    }

    struct Draw {
        AveragePrecision source, model;
        std::int64_t labels = 0;
    };

    Detector detector_;
    double even_odds_;
    std::array<Draw, 16> draws_;
    Random random_{1};
};

}  // namespace

std::optional<Score> expected_drop(Engine& engine, const Graph& graph, const Dataset& data,
                                   const Followed& followed, Observer& observer) {
    const std::vector<Shape> inputs = data.input_shapes(1);
    SharedRuns runs(engine, {without_indices(*followed.source), without_indices(graph)});
    const Shapes shapes = infer_shapes(runs.graph(), inputs);
    const std::vector rules = decision_rules(*followed.source, inputs, task_of(followed, data));
    std::map<std::size_t, ExpectedScores> outputs;
    for (std::size_t i = 0; i < rules.size(); ++i) {
        const std::string& name = runs.graph().outputs[i];
        if (rules[i] && !(followed.detector && followed.detector->reads(i)))
            outputs.try_emplace(i, *rules[i], shapes.at(name), ends_in_chances(runs.graph(), name));
    }
    std::optional<ExpectedPrecision> boxes;
    if (followed.detector) boxes.emplace(*followed.detector);
    if (outputs.empty() && !boxes) return std::nullopt;

    const std::int64_t views =
        are_photographs(inputs) && !boxes
            ? std::clamp<std::int64_t>(enough_views / data.size(), 1, most_views)
            : 1;
    const auto vary_each = [](Batch& batch, BatchShare share, std::int64_t view) {
        for (std::int64_t row = 0; row < share.samples; ++row)
            vary(batch.inputs[0], row, view % 2 == 1, Random(view).branch(share.first + row));
    };
    const auto compare = [&](const Batch& batch, BatchShare share,
                             const SharedRuns::Outputs& both) {
        const std::vector<Tensor>& wanted = both.front();
        const std::vector<Tensor>& got = both.back();
        for (auto& [i, scores] : outputs) scores.add(got[i], wanted[i], share);
        if (boxes) boxes->add(got, wanted, batch, share);
    };
    runs.run(data, compare, observer, views, vary_each);

    std::optional<Score> worst = boxes ? boxes->drop() : std::nullopt;
    for (const auto& [i, scores] : outputs) {
        if (Score drop = scores.drop(); !worst || drop.value > worst->value)
            worst = std::move(drop);
    }
    return worst;
}

}  // namespace espalier
