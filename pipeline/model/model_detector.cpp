#include "pipeline/model/model_detector.h"

#include <fmt/format.h>

#include <algorithm>

#include "data/layout.h"
#include "graph/shapes.h"
#include "pipeline/config/yaml.h"
#include "pipeline/model/model_and_data.h"
#include "pipeline/model/model_classes.h"
#include "runtime/session.h"
#include "trainer/score/batches.h"

namespace espalier {
namespace {

constexpr std::string_view not_a_detector =
    "to judge it by its outputs' values and not by boxes, set model.detector: none";

std::string entry_of(const Graph& graph, const char* key) {
    const auto entry = graph.metadata.find(key);
    return entry == graph.metadata.end() ? "" : lower_case(entry->second);
}

/// Of Ultralytics' `kpt_shape`, which is like "[17, 3]".
std::int64_t keypoint_values(const std::string& text) {
    constexpr std::int64_t most = 10'000;
    try {
        const Yaml sizes = parse_yaml(text, {"metadata"});
        if (sizes.items.size() != 2) return 0;
        return std::min(number_named(sizes.items[0].text).value_or(0), most) *
               std::min(number_named(sizes.items[1].text).value_or(0), most);
    } catch (const InputError&) {
        return 0;
    }
}

/// The keys are Ultralytics'.
DetectorHints hints_of(const Graph& graph) {
    const std::string task = entry_of(graph, "task");
    DetectorHints hints{.classes = count_named_classes(graph),
                        .keypoint_values = keypoint_values(entry_of(graph, "kpt_shape")),
                        .rotated = task == "obb"};
    if (task != "detect" && task != "segment" && task != "pose" && task != "obb") return hints;
    // Its releases from before that key had one such model.
    const std::string end_to_end = entry_of(graph, "end2end");
    hints.end_to_end = end_to_end.empty()
                           ? entry_of(graph, "description").find("yolov10") != std::string::npos
                           : end_to_end == "true";
    return hints;
}

/// A size that the model leaves free is made large enough for its anchors to show their grid.
std::vector<Shape> shapes_to_survey(const Graph& graph) {
    constexpr std::int64_t roomy = 256;
    std::vector<Shape> workable = workable_input_shapes(graph);
    std::vector<Shape> shapes = workable;
    // A model with a tail keeps its file's batch, and layouts are told by one picture's outputs.
    for (Shape& shape : shapes) {
        if (graph.tail && !shape.empty()) shape[0] = 1;
    }
    const Shape& own = graph.inputs[0].shape;
    if (own.size() != 4) return shapes;
    const std::size_t channels = layout_of(own).channels_last ? 3 : 1;
    for (std::size_t axis = 1; axis < own.size(); ++axis) {
        if (axis != channels && own[axis] == free_size) shapes[0][axis] = roomy;
    }
    try {
        infer_shapes(graph, shapes);
        return shapes;
    } catch (const InputError&) {
        return workable;
    }
}

std::string outputs_text(const Graph& graph, const std::vector<Shape>& inputs) {
    return fmt::format("{} ({})", graph.outputs.size() == 1 ? "output" : "outputs",
                       output_shapes(graph, inputs));
}

/// Lines that follow a message's first.
std::string choices_text(const LayoutSurvey& survey) {
    if (survey.fitting.empty()) {
        return "\n  no layout fits; docs/reference/detectors.md lists them, and score.command "
               "takes "
               "a metric of your own";
    }
    std::string text = "\n  set model.detector.layout to the right one of those that fit:";
    for (const Detector& detector : survey.fitting) {
        text += fmt::format("\n    {}: {}", detector_layout_names.of(detector.layout),
                            shape_of_layout(detector.layout));
    }
    return text;
}

Detector as_given(const DetectorChoice& choice, const DetectorSettings& given) {
    const LayoutSurvey& survey = choice.survey;
    if (!given.layout && !survey.certain) {
        throw InputError("model.detector has no layout, and the model's {} cannot settle it{}",
                         choice.outputs, choices_text(survey));
    }
    const auto found = std::ranges::find(
        survey.fitting, given.layout ? *given.layout : survey.certain->layout, &Detector::layout);
    if (found == survey.fitting.end()) {
        throw InputError("layout {} does not fit the model's {}\n  it reads {}{}",
                         detector_layout_names.of(*given.layout), choice.outputs,
                         shape_of_layout(*given.layout), choices_text(survey));
    }
    Detector detector = *found;
    if (given.iou && !detector.iou) {
        throw InputError(
            "model.detector.iou is given, and an end_to_end model has no duplicates to drop\n"
            "  remove it, or set it to null");
    }
    detector.threshold = given.threshold.value_or(detector.threshold);
    if (given.iou) detector.iou = given.iou;
    detector.inferred = !given.layout;
    return detector;
}

bool is_ruled_out(const Config& config) {
    return config.model &&
           (config.model->task || (config.model->detector && config.model->detector->off));
}

}  // namespace

DetectorChoice choose_detector(const Graph& graph, const Config& config) {
    const bool needed = has_box_labels(config);
    if (is_ruled_out(config)) {
        if (!needed) return {};
        throw InputError(
            "{}: the data's labels are boxes, and the config says that the model is no detector\n"
            "  remove model.task or model.detector; or, to go without labels, use data.format: "
            "images",
            config.places.model);
    }
    const std::optional<DetectorSettings> given =
        config.model ? config.model->detector : std::nullopt;
    // Only a picture has boxes in it.
    if (!given && !needed && graph.inputs[0].shape.size() != 4) return {};
    return at_place(config.places.model, [&] {
        const std::vector<Shape> inputs = shapes_to_survey(graph);
        DetectorChoice choice{.survey = survey_layouts(graph, inputs, hints_of(graph)),
                              .outputs = outputs_text(graph, inputs)};
        if (given || choice.survey.certain)
            choice.detector = as_given(choice, given.value_or(DetectorSettings{}));
        choice.own_thresholds_unknown = graph.tail &&
                                        graph.tail->selectors.contains("NonMaxSuppression") &&
                                        !(given && given->threshold);
        if (needed && !choice.detector) {
            throw InputError(
                "the data's labels are boxes, and it is not known how to read boxes from the "
                "model's {}{}",
                choice.outputs, choices_text(choice.survey));
        }
        return choice;
    });
}

std::optional<Detector> detector_for(const DetectorChoice& choice, const Config& config,
                                     const Dataset& data, std::vector<std::string>& warnings) {
    const std::string& place = config.places.model;
    const TargetKind targets = data.target_kind();
    if (targets != TargetKind::none && targets != TargetKind::boxes) {
        if (!choice.detector || !config.model || !config.model->detector) return std::nullopt;
        throw InputError(
            "{}: model.detector is given, and the data's labels are not boxes\n"
            "  remove it, or use data.format: yolo, coco or images",
            place);
    }
    if (choice.detector && choice.own_thresholds_unknown) {
        warnings.push_back(fmt::format(
            "{}: the boxes are counted by their layout's usual thresholds, not by those of the "
            "model's NonMaxSuppression\n  set model.detector.threshold and iou to the model's own",
            place));
    }
    if (choice.detector || !choice.survey.looks_like_a_detector) return choice.detector;

    const std::string doubt =
        fmt::format("{}: by its {} the model may be a detector, and ", place, choice.outputs);
    const bool judged = !config.score && !(config.accuracy_floor && config.accuracy_floor->off);
    if (judged && !choice.survey.fitting.empty()) {
        throw InputError("{}its layout is in doubt{}\n  {}", doubt, choices_text(choice.survey),
                         not_a_detector);
    }
    if (!config.score) {
        warnings.push_back(fmt::format("{}its boxes are not counted{}\n  {}", doubt,
                                       choices_text(choice.survey), not_a_detector));
    }
    return std::nullopt;
}

void try_detector(Engine& engine, const Graph& graph, const Detector& detector,
                  const Config& config, const Dataset& data, Observer& observer) {
    constexpr std::int64_t samples = 4;
    if (detector.inferred && detector.units) return;
    Session session(engine, graph);
    const auto check = [&](const Batch& batch, BatchShare) {
        const std::vector<Tensor> outputs = session.run(batch.inputs);
        try {
            check_readable(detector, outputs, batch);
        } catch (const InputError& error) {
            throw InputError(
                "{}: layout {} does not fit the model: {}\n  correct model.detector.layout; {}",
                config.places.model, detector_layout_names.of(detector.layout), error.what(),
                not_a_detector);
        }
    };
    for_each_batch(graph, data.drawn(samples), check, observer);
}

}  // namespace espalier
