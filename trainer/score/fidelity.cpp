#include "trainer/score/fidelity.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "graph/reference/reference.h"
#include "graph/shapes.h"
#include "trainer/objective.h"
#include "trainer/score/decisions.h"
#include "trainer/score/jackknife.h"
#include "trainer/score/shared_runs.h"

namespace espalier {
namespace {

/// Counts one output's decisions.
class KeptDecisions {
public:
    KeptDecisions(const DecisionRule& rule, const Shape& one_sample)
        : classes_(rule.axis ? one_sample[*rule.axis] : 2),
          each_sample_(element_count(one_sample) / (rule.axis ? classes_ : 1)),
          sums_(is_map() ? 2 * classes_ : 2),
          counts_(classes_) {}

    void add(std::span<const std::int32_t> got, std::span<const std::int32_t> wanted,
             BatchShare share) {
        for (std::int64_t i = 0; i < share.samples * each_sample_; ++i) {
            const std::span<double> row = sums_.row(share.first + i / each_sample_);
            // Where the source has NaN there is nothing to keep, and that counts as a loss.
            const std::int32_t made = std::max(wanted[i], 0);
            const double kept = wanted[i] != no_class && got[i] == wanted[i] ? 1 : 0;
            const std::size_t at = is_map() ? 2 * made : 0;
            row[at] += kept;
            ++row[at + 1];
            ++counts_[made].made;
            counts_[made].kept += kept;
            if (got[i] != no_class) ++counts_[got[i]].given;
        }
        total_ += static_cast<double>(share.samples * each_sample_);
    }

    bool is_map() const { return each_sample_ > 1; }

    bool has_one_class() const {
        return std::ranges::count_if(counts_, [&](const Counts& c) { return matters(c); }) < 2;
    }

    Score score() const {
        if (!is_map()) return sums_.share();
        return sums_.score([&](std::span<const double> all) {
            std::vector<double> sums(all.begin(), all.end());
            for (std::int64_t c = 0; c < classes_; ++c) {
                if (!matters(counts_[c])) sums[2 * c + 1] = 0;
            }
            return mean_of_ratios(sums);
        });
    }

    double overlap() const {
        // One changed decision among fewer would move a class's overlap too far.
        constexpr double fewest = 5;
        std::vector<double> sums;
        for (const Counts& c : counts_) {
            if (matters(c) && c.made >= fewest)
                sums.insert(sums.end(), {c.kept, c.made + c.given - c.kept});
        }
        return sums.empty() ? 1 : mean_of_ratios(sums);
    }

private:
    /// How often the source, the model, and both of them decide on a class.
    struct Counts {
        double made = 0;
        double given = 0;
        double kept = 0;
    };

    bool matters(const Counts& counts) const { return is_a_class(counts.made, total_); }

    std::int64_t classes_;
    std::int64_t each_sample_;
    /// Those kept and those made; in a map, such a pair for each class.
    GroupedSums sums_;
    std::vector<Counts> counts_;
    double total_ = 0;
};

/// One sample's `tensor`, with each element replaced by the number of its part. The parts are what
/// the last Concats join, however that is moved or scaled afterwards. They are numbered from
/// `parts`, which is raised by their count.
Tensor part_of_each_element(const Graph& graph, const Shapes& shapes, const std::string& tensor,
                            float& parts) {
    const Node* maker = maker_of(graph, tensor);
    const auto parts_of = [&](const std::string& input) {
        return part_of_each_element(graph, shapes, input, parts);
    };
    if (maker == nullptr) return filled(shapes.at(tensor), parts++);
    if (maker->is<Concat>() || maker->is<Transpose>() || maker->is<Slice>() ||
        reshapes(maker->op)) {
        std::vector<Tensor> inputs;
        std::ranges::transform(maker->inputs, std::back_inserter(inputs), parts_of);
        std::vector<const Tensor*> pointers(inputs.size());
        std::ranges::transform(inputs, pointers.begin(),
                               [](const Tensor& input) { return &input; });
        return run_reference(maker->op, pointers);
    }
    if (maker->is<Unary>() || maker->is<Binary>() || maker->is<Relu>() || maker->is<Dropout>()) {
        for (const std::string& input : inputs_with(graph, *maker, Role::activation)) {
            if (shapes.at(input) == shapes.at(tensor)) return parts_of(input);
        }
    }
    return filled(shapes.at(tensor), parts++);
}

/// Sums one output's errors, and how the source's values vary.
class Deviations {
public:
    explicit Deviations(const Tensor& parts)
        : parts_(parts.values.begin(), parts.values.end()),
          means_(parts_.size()),
          sums_(std::ranges::max(parts_) + 1, GroupedSums(width)) {}

    /// If `found` is not empty, it says which values of the batch count.
    void add(const Tensor& got, const Tensor& wanted, BatchShare share,
             const std::vector<bool>& found) {
        std::vector<std::span<double>> rows(sums_.size());
        for (std::int64_t i = 0; i < share.samples; ++i) {
            const std::int64_t sample = share.first + i;
            for (std::size_t part = 0; part < rows.size(); ++part)
                rows[part] = sums_[part].row(sample);
            for (std::size_t at = 0; at < parts_.size(); ++at) {
                const std::size_t index = i * parts_.size() + at;
                const double y = got.values[index];
                const double t = wanted.values[index];
                if (std::isinf(t) && y == t) continue;
                const double offset = t - means_[at];  // Welford's running variance.
                means_[at] += offset / static_cast<double>(sample + 1);
                if (!found.empty() && !found[index]) continue;
                const std::span<double> row = rows[parts_[at]];
                ++row[count];
                row[error] += (y - t) * (y - t);
                row[between_samples] += offset * (t - means_[at]);
                row[sum] += t;
                row[squares] += t * t;
            }
        }
    }

    bool varies() const {
        return std::ranges::any_of(sums_, [](const GroupedSums& part) {
            const std::vector<double> all = part.totals();
            return all[between_samples] > rounding * all[squares];
        });
    }

    Score worst_part() const {
        std::vector<Score> scores;
        scores.reserve(sums_.size());
        for (const GroupedSums& part : sums_) scores.push_back(part.score(agreement_of));
        return std::ranges::min(scores, {}, &Score::value);
    }

private:
    enum Sum { error, between_samples, sum, squares, count, width };

    /// A share of the sum of squares that floats' rounding alone could give.
    static constexpr double rounding = 1e-12;

    static double agreement_of(std::span<const double> sums) {
        if (sums[error] <= 0) return 1;
        double scale = sums[between_samples];
        if (scale <= rounding * sums[squares])
            scale = sums[squares] - sums[sum] * sums[sum] / sums[count];
        if (scale <= rounding * sums[squares]) scale = sums[squares];
        const double agreement = 1 - std::sqrt(sums[error] / scale);
        return agreement > 0 ? agreement : 0;
    }

    std::vector<std::uint32_t> parts_;
    std::vector<double> means_;
    std::vector<GroupedSums> sums_;
};

void keep_worse(std::optional<Score>& worst, const Score& score) {
    if (!worst || score.value < worst->value) worst = score;
}

struct ComparedOutput {
    std::string name;
    std::optional<DecisionRule> rule;
    std::optional<KeptDecisions> decisions;
    Deviations deviations;
    /// The output that says which of this one's anchors hold something, if there is one.
    std::optional<std::size_t> finder;
    /// A detector's boxes are made from it, and are what it is judged by.
    bool gives_boxes = false;
};

/// A detector like SSD gives scores and boxes, each as batch x anchors x values. It was never
/// trained on the boxes of anchors that hold nothing, and nobody reads them.
void pair_boxes_with_scores(std::vector<ComparedOutput>& outputs,
                            const std::vector<Shape>& shapes) {
    for (std::size_t scores = 0; scores < outputs.size(); ++scores) {
        const auto& rule = outputs[scores].rule;
        if (!rule || rule->axis != 2 || shapes[scores].size() != 3 || shapes[scores][1] == 1)
            continue;
        for (std::size_t boxes = 0; boxes < outputs.size(); ++boxes) {
            if (!outputs[boxes].rule && shapes[boxes].size() == 3 &&
                shapes[boxes][1] == shapes[scores][1])
                outputs[boxes].finder = scores;
        }
    }
}

/// Whether each anchor has another class than the background, which is the commonest; once for each
/// of its values.
std::vector<bool> anchors_found(const std::vector<std::int32_t>& classes, std::size_t values_each) {
    std::map<std::int32_t, std::int64_t> counts;
    for (const std::int32_t decided : classes) ++counts[decided];
    const std::int32_t background =
        std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
    std::vector<bool> found(classes.size() * values_each);
    for (std::size_t i = 0; i < found.size(); ++i)
        found[i] = classes[i / values_each] != background;
    return found;
}

Fidelity fidelity_of(const std::vector<ComparedOutput>& outputs) {
    Fidelity fidelity;
    std::optional<Score> worst;
    for (const auto& [name, rule, decisions, deviations, finder, gives_boxes] : outputs) {
        const Score agreement = deviations.worst_part();
        keep_worse(worst, agreement);
        fidelity.samples_alike = fidelity.samples_alike || !deviations.varies();
        if (gives_boxes) continue;
        if (decisions) keep_worse(fidelity.decisions_kept, decisions->score());
        // A vector whose largest value never moves is as likely to hold a box or a pose.
        if (!decisions || (rule->guessed && !decisions->is_map() && decisions->has_one_class())) {
            keep_worse(fidelity.undecided_agreement, agreement);
        } else if (decisions->has_one_class()) {
            fidelity.one_class_output = name;
        } else {
            fidelity.overlap = std::min(fidelity.overlap, decisions->overlap());
            if (rule->guessed) keep_worse(fidelity.guessed_agreement, agreement);
        }
    }
    fidelity.agreement = worst.value();
    return fidelity;
}

/// A detector's boxes, and the values that come with each.
class ComparedBoxes {
public:
    ComparedBoxes(const Detector& detector, const Shape& box_output) : detector_(detector) {
        if (detector.extras > 0) extras_.emplace(filled(box_output, 0));
    }

    void add(const std::vector<Tensor>& got, const std::vector<Tensor>& wanted, const Batch& batch,
             BatchShare share) {
        const std::vector<ObjectBoxes> before = detect(detector_, wanted, batch);
        const std::vector<ObjectBoxes> after = detect(detector_, got, batch);
        for (std::int64_t i = 0; i < share.samples; ++i) boxes_.add(before[i], after[i]);
        const std::size_t output = detector_.box_output;
        if (extras_)
            extras_->add(got[output], wanted[output], share, extras_in_use(detector_, wanted));
    }

    void put_into(Fidelity& fidelity) const {
        fidelity.boxes = boxes_.counts();
        fidelity.new_boxes = boxes_.added();
        if (const auto kept = boxes_.kept()) keep_worse(fidelity.decisions_kept, *kept);
        if (extras_) keep_worse(fidelity.undecided_agreement, extras_->worst_part());
    }

private:
    Detector detector_;
    KeptBoxes boxes_;
    std::optional<Deviations> extras_;
};

}  // namespace

std::optional<Task> task_of(const Followed& followed, const Dataset& data) {
    if (followed.detector || data.target_kind() == TargetKind::none) return followed.task;
    return data.target_kind() == TargetKind::values ? Task::values : Task::classes;
}

Fidelity measure_fidelity(Engine& engine, const Graph& graph, const Dataset& data,
                          const Followed& followed, Observer& observer) {
    const Graph& source = *followed.source;
    const std::optional<Task> task = task_of(followed, data);
    // A model that is compared with itself need only run once.
    std::vector graphs{without_indices(source)};
    if (graph != source) graphs.push_back(without_indices(graph));
    SharedRuns runs(engine, std::move(graphs));
    const Shapes shapes = infer_shapes(runs.graph(), data.input_shapes(1));
    std::vector<ComparedOutput> outputs;
    for (const auto& rule : decision_rules(source, data.input_shapes(1), task)) {
        const std::string& tensor = runs.graph().outputs[outputs.size()];
        float parts = 0;
        outputs.push_back(
            {source.outputs[outputs.size()], rule,
             rule ? std::optional(KeptDecisions(*rule, shapes.at(tensor))) : std::nullopt,
             Deviations(part_of_each_element(runs.graph(), shapes, tensor, parts))});
    }
    std::vector<Shape> output_shapes(outputs.size());
    std::ranges::transform(runs.graph().outputs, output_shapes.begin(),
                           [&](const std::string& tensor) { return shapes.at(tensor); });
    pair_boxes_with_scores(outputs, output_shapes);
    std::optional<ComparedBoxes> boxes;
    if (const std::optional<Detector>& detector = followed.detector) {
        boxes.emplace(*detector, output_shapes[detector->box_output]);
        for (std::size_t i = 0; i < outputs.size(); ++i)
            outputs[i].gives_boxes = detector->reads(i);
    }
    const auto compare = [&](const Batch& batch, BatchShare share,
                             const SharedRuns::Outputs& both) {
        const std::vector<Tensor>& wanted = both.front();
        const std::vector<Tensor>& got = both.back();
        if (shapes_of(got) != shapes_of(wanted))
            throw InputError("the model's outputs do not have the shapes of the unpruned model's");
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            ComparedOutput& output = outputs[i];
            std::vector<bool> found;
            if (const auto finder = output.finder)
                found = anchors_found(decide(wanted[*finder], *outputs[*finder].rule),
                                      wanted[i].shape.back());
            output.deviations.add(got[i], wanted[i], share, found);
            if (output.rule && !output.gives_boxes) {
                output.decisions->add(decide(got[i], *output.rule), decide(wanted[i], *output.rule),
                                      share);
            }
        }
        if (boxes) boxes->add(got, wanted, batch, share);
        if (followed.visit) followed.visit(batch, share, wanted, got);
    };
    runs.run(data, compare, observer);
    Fidelity fidelity = fidelity_of(outputs);
    if (boxes) boxes->put_into(fidelity);
    return fidelity;
}

}  // namespace espalier
