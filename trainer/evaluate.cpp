#include "trainer/evaluate.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "graph/shapes.h"
#include "runtime/session.h"
#include "trainer/batches.h"
#include "trainer/objective.h"

namespace espalier {
namespace {

Loss loss_for(TargetKind kind) {
    return kind == TargetKind::values ? Loss::mse : Loss::cross_entropy;
}

/// The class of one sample or pixel; negative if a logit is NaN.
std::int64_t predicted_class(const Tensor& logits, std::int64_t plane, std::int64_t index) {
    const std::int64_t classes = logits.shape[1];
    const float* first = &logits.values[index / plane * classes * plane + index % plane];
    std::int64_t best = 0;
    for (std::int64_t c = 0; c < classes; ++c) {
        if (std::isnan(first[c * plane])) return -1;
        if (first[c * plane] > first[best * plane]) best = c;
    }
    return best;
}

void score_classes(Device& device, const Graph& graph, const Dataset& data, Scores& scores) {
    struct Counts {
        double labelled = 0;
        double predicted = 0;
        double both = 0;
    };
    std::vector<Counts> classes;
    Session session(device, graph);
    for_each_batch(graph, data, [&](const Batch& batch, BatchShare share) {
        const Tensor logits = session.run(batch.inputs)[0];
        const std::int64_t plane = plane_size(logits.shape);
        classes.resize(logits.shape[1]);
        for (std::int64_t i = 0, end = share(batch.labels.size()); i < end; ++i) {
            if (batch.labels[i] == ignored_label) continue;
            const std::int64_t predicted = predicted_class(logits, plane, i);
            ++classes.at(batch.labels[i]).labelled;
            if (predicted >= 0) ++classes[predicted].predicted;
            if (predicted == batch.labels[i]) ++classes[predicted].both;
        }
    });
    std::erase_if(classes,
                  [](const Counts& counts) { return counts.labelled + counts.predicted == 0; });
    if (classes.empty()) {
        throw InputError(
            "every label of the test data is ignored\n  check data.ignore_label and data.classes");
    }
    Counts all;
    double overlaps = 0;
    for (const Counts& counts : classes) {
        all.labelled += counts.labelled;
        all.both += counts.both;
        overlaps += counts.both / (counts.labelled + counts.predicted - counts.both);
    }
    scores.accuracy = all.both / all.labelled;
    if (data.target_kind() == TargetKind::masks)
        scores.mean_iou = overlaps / static_cast<double>(classes.size());
}

/// Sums of squares.
struct Distance {
    double error = 0;
    double expected = 0;
    double count = 0;

    void add(const Tensor& got, const Tensor& wanted, std::int64_t values) {
        for (std::int64_t i = 0; i < values; ++i) {
            error += std::pow(static_cast<double>(got.values[i]) - wanted.values[i], 2);
            expected += std::pow(static_cast<double>(wanted.values[i]), 2);
        }
        count += static_cast<double>(values);
    }
};

double root_mean_square_error(Device& device, const Graph& graph, const Dataset& data) {
    Distance distance;
    Session session(device, graph);
    for_each_batch(graph, data, [&](const Batch& batch, BatchShare share) {
        distance.add(session.run(batch.inputs)[0], batch.targets,
                     share(batch.targets.values.size()));
    });
    return std::sqrt(distance.error / distance.count);
}

double agreement(Device& device, const Graph& graph, const Graph& unpruned, const Dataset& data) {
    std::vector<Distance> distances(graph.outputs.size());
    Session session(device, graph);
    Session teacher(device, unpruned);
    for_each_batch(graph, data, [&](const Batch& batch, BatchShare share) {
        const std::vector<Tensor> outputs = session.run(batch.inputs);
        const std::vector<Tensor> goals = teacher.run(batch.inputs);
        if (shapes_of(outputs) != shapes_of(goals))
            throw InputError("the model's outputs do not have the shapes of the unpruned model's");
        for (std::size_t i = 0; i < outputs.size(); ++i)
            distances[i].add(outputs[i], goals[i], share(goals[i].values.size()));
    });
    double worst = 0;
    for (const Distance& distance : distances) {
        const double error =
            distance.error == 0 ? 0 : std::sqrt(distance.error / distance.expected);
        if (std::isnan(error) || error > worst) worst = error;
    }
    return 1 - worst;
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
    if (data.target_kind() == TargetKind::none) return;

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

const Metric& own_metric(TargetKind targets) {
    const auto field = targets == TargetKind::classes  ? &Scores::accuracy
                       : targets == TargetKind::masks  ? &Scores::mean_iou
                       : targets == TargetKind::values ? &Scores::rmse
                                                       : &Scores::agreement;
    return *std::ranges::find(all_metrics, field, &Metric::field);
}

Scores evaluate(Device& device, const Graph& graph, const Dataset& data,
                const std::optional<Graph>& unpruned) {
    Scores scores;
    if (data.target_kind() == TargetKind::values) {
        scores.rmse = root_mean_square_error(device, graph, data);
    } else if (data.target_kind() != TargetKind::none) {
        score_classes(device, graph_for_loss(graph, Loss::cross_entropy), data, scores);
    }
    if (unpruned) {
        scores.agreement =
            agreement(device, without_indices(graph), without_indices(*unpruned), data);
    }
    return scores;
}

}  // namespace espalier
