#include "trainer/score/evaluate.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "graph/shapes.h"
#include "trainer/objective.h"
#include "trainer/score/average_precision.h"
#include "trainer/score/batches.h"
#include "trainer/score/decisions.h"
#include "trainer/score/jackknife.h"
#include "trainer/score/shared_runs.h"

namespace espalier {
namespace {

Loss loss_for(TargetKind kind) {
    return kind == TargetKind::values ? Loss::mse : Loss::cross_entropy;
}

Scores score_classes(Engine& engine, const Graph& graph, const Dataset& data, Observer& observer) {
    const bool masks = data.target_kind() == TargetKind::masks;
    const std::int64_t classes = infer_shapes(graph, data.input_shapes(1)).at(graph.outputs[0])[1];
    GroupedSums right(2);
    // Sums 2c and 2c + 1 are the intersection and the union for class c.
    GroupedSums overlaps(2 * classes);
    const auto add = [&](const Batch& batch, BatchShare share, const SharedRuns::Outputs& outputs) {
        const std::vector<std::int32_t> predicted = decide(outputs[0][0], {1});
        const std::int64_t each_sample = std::ssize(batch.labels) / share.size;
        for (std::int64_t i = 0; i < share.samples * each_sample; ++i) {
            const std::int64_t sample = share.first + i / each_sample;
            const std::span<double> counts = right.row(sample);
            const std::int32_t label = batch.labels[i];
            if (label == ignored_label) continue;
            counts[0] += predicted[i] == label ? 1 : 0;
            ++counts[1];
            if (!masks) continue;
            if (label >= classes)
                throw InputError("a mask has class {}, and the model has {}", label, classes);
            const std::span<double> row = overlaps.row(sample);
            ++row[2 * label + 1];
            if (predicted[i] == label) {
                ++row[2 * label];
            } else if (predicted[i] != no_class) {
                ++row[2 * predicted[i] + 1];
            }
        }
    };
    SharedRuns(engine, {graph}).run(data, add, observer);
    if (right.totals()[1] == 0) {
        throw InputError(
            "every label of the test data is ignored\n  check data.ignore_label and data.classes");
    }
    if (!masks) return {.accuracy = right.share()};
    return {.accuracy = right.score(mean_of_ratios), .mean_iou = overlaps.score(mean_of_ratios)};
}

Score root_mean_square_error(Engine& engine, const Graph& graph, const Dataset& data,
                             Observer& observer) {
    GroupedSums squares(2);
    const auto add = [&](const Batch& batch, BatchShare share, const SharedRuns::Outputs& outputs) {
        const Tensor& got = outputs[0][0];
        const std::int64_t each_sample = std::ssize(batch.targets.values) / share.size;
        for (std::int64_t i = 0; i < share.samples * each_sample; ++i) {
            const std::span<double> row = squares.row(share.first + i / each_sample);
            row[0] += std::pow(static_cast<double>(got.values[i]) - batch.targets.values[i], 2);
            ++row[1];
        }
    };
    SharedRuns(engine, {graph}).run(data, add, observer);
    return squares.score(
        [](std::span<const double> sums) { return std::sqrt(mean_of_ratios(sums)); });
}

Scores score_boxes(Engine& engine, const Graph& graph, const Dataset& data, Detector detector,
                   Observer& observer) {
    // Average precision ranks the boxes, so even the doubtful ones can only add to it.
    constexpr double least_ranked_score = 0.001;
    detector.threshold = least_ranked_score;
    AveragePrecision precision;
    const auto add = [&](const Batch& batch, BatchShare share, const SharedRuns::Outputs& outputs) {
        const std::vector<ObjectBoxes> found = detect(detector, outputs[0], batch);
        for (std::int64_t i = 0; i < share.samples; ++i) precision.add(found[i], batch.boxes[i]);
    };
    SharedRuns(engine, {graph}).run(data, add, observer);
    return {.map50 = precision.map50(), .map = precision.map()};
}

Shape without_unit_axes(Shape shape) {
    std::erase(shape, 1);
    return shape;
}

}  // namespace

void check_data(const Graph& graph, Dataset& data) {
    std::vector<Shape> inputs;
    inputs.reserve(graph.inputs.size());
    for (const Input& input : graph.inputs) inputs.push_back(input.shape);
    data.check_fits(inputs);
    infer_shapes(graph, data.input_shapes(1));
    if (data.target_kind() == TargetKind::none || data.target_kind() == TargetKind::boxes) return;

    const Graph scored = graph_for_loss(graph, loss_for(data.target_kind()));
    const std::int64_t batch = takes_batch(scored, data, 2) ? 2 : 1;
    const Shape output = infer_shapes(scored, data.input_shapes(batch)).at(scored.outputs[0]);
    const Shape targets = data.target_shape(batch);
    const auto misfit = [&](std::string_view wanted, std::string_view remedy) {
        return InputError("the model's output is {} for a batch of {}, and {}\n  {}",
                          format_shape(output), batch, wanted, remedy);
    };
    if (data.target_kind() == TargetKind::values) {
        if (without_unit_axes(output) == without_unit_axes(targets)) return;
        throw misfit(fmt::format("the data's targets are {}", format_shape(targets)),
                     "make the last layer give one value for each target");
    }
    Shape positions = output;
    if (output.size() > 1) positions.erase(positions.begin() + 1);
    if (output.size() < 2 || output[0] != batch ||
        without_unit_axes(positions) != without_unit_axes(targets)) {
        if (data.target_kind() == TargetKind::classes) {
            throw misfit("a classifier's is batch x classes",
                         "end it with global_average_pool or a linear layer, or use loss: match");
        }
        throw misfit(fmt::format("masks of {} need a logit for each class at each pixel",
                                 format_shape(targets)),
                     "pad the convolutions and upsample to the input's size, or use loss: match");
    }
    data.limit_labels(output[1]);
}

const Metric* leading_metric(const Scores& scores) {
    for (const Metric* metric : {&command_metric, &map50_metric, &mean_iou_metric, &accuracy_metric,
                                 &rmse_metric, &decisions_metric, &agreement_metric}) {
        if (metric->of(scores)) return metric;
    }
    return nullptr;
}

Scores evaluate(Engine& engine, const Graph& graph, const Dataset& data,
                const std::optional<Detector>& detector, Observer& observer) {
    if (data.target_kind() == TargetKind::none) return {};
    if (data.target_kind() == TargetKind::boxes)
        return score_boxes(engine, graph, data, detector.value(), observer);
    if (data.target_kind() == TargetKind::values)
        return {.rmse = root_mean_square_error(engine, graph, data, observer)};
    return score_classes(engine, graph_for_loss(graph, Loss::cross_entropy), data, observer);
}

Assessment assess(Engine& engine, const Graph& graph, const Dataset& data, const Followed& followed,
                  Observer& observer) {
    Scores scores = evaluate(engine, graph, data, followed.detector, observer);
    if (followed.source == nullptr) return {scores};
    const Fidelity fidelity = measure_fidelity(engine, graph, data, followed, observer);
    scores.decisions_kept = fidelity.decisions_kept;
    scores.new_boxes = fidelity.new_boxes;
    if (followed.scores_agreement) scores.agreement = fidelity.agreement;
    return {scores, fidelity};
}

}  // namespace espalier
