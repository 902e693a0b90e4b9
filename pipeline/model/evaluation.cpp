#include "pipeline/model/evaluation.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "graph/shapes.h"
#include "pipeline/model/model_detector.h"
#include "pipeline/report/score_text.h"

namespace espalier {
namespace {

bool names_a_file(const Config& config) {
    return config.model && config.model->from;
}

bool is_config_model(const Config& config, const ModelFile& file) {
    std::error_code missing;
    return names_a_file(config) &&
           std::filesystem::equivalent(file.path, *config.model->from, missing);
}

bool only_matches(const Config& config) {
    return !config.stages.empty() && std::ranges::all_of(config.stages, [](const auto& stage) {
        return stage.loss == Loss::match;
    });
}

Graph load_unpruned(const ModelFile& scored, const Config& config) {
    ModelFile file = model_file_of(config);
    if (!scored.outputs.empty()) file.outputs = scored.outputs;
    if (has_only_fillers(file)) {
        throw InputError(
            "{} has no weights to compare with\n  set model.weights to its .caffemodel",
            file.path.string());
    }
    return load_model(file).graph;
}

/// `loaded` is the result of `load_unpruned`, if that is at hand.
Graph comparable_unpruned(const EvaluationPlan& plan, std::optional<Graph> loaded,
                          const ModelFile& scored, const Config& config) {
    Graph unpruned = loaded ? std::move(*loaded) : load_unpruned(scored, config);
    const std::string expected = output_shapes(unpruned, plan.test->input_shapes(1));
    if (const std::string actual = output_shapes(plan.graph, plan.test->input_shapes(1));
        actual != expected) {
        throw InputError(
            "the outputs of {} are {}, and those of {} are {}\n"
            "  cut both at the same tensors, with --outputs",
            config.model->from->string(), expected, scored.path.string(), actual);
    }
    return unpruned;
}

/// Nothing if it is just what is scored, or cannot be read; that is reported where it matters.
std::optional<Graph> other_source(const ModelFile& scored, const Config& config) try {
    if (!names_a_file(config) || (is_config_model(config, scored) && !scored.half))
        return std::nullopt;
    return load_unpruned(scored, config);
} catch (const InputError&) {
    return std::nullopt;
}

/// The source goes first: the tool that made `graph` from it may have dropped its metadata.
DetectorChoice choose_with_source(const Graph& graph, const std::optional<Graph>& source,
                                  const Config& config) {
    try {
        const std::vector<Shape> inputs = workable_input_shapes(graph);
        if (source && output_shapes(*source, inputs) == output_shapes(graph, inputs)) {
            DetectorChoice choice = choose_detector(*source, config);
            if (choice.detector) return choice;
        }
    } catch (const InputError&) {  // The graph itself may yet tell.
    }
    return choose_detector(graph, config);
}

}  // namespace

ModelFile completed_by(const Config& config, ModelFile file) {
    if (!is_config_model(config, file)) return file;
    const ModelFile own = model_file_of(config);
    if (!file.weights) file.weights = own.weights;
    if (file.outputs.empty()) file.outputs = own.outputs;
    if (file.inputs.empty()) file.inputs = own.inputs;
    return file;
}

EvaluationPlan plan_evaluation(const ModelFile& file, const Config& config, Reference reference) {
    LoadedModel model = load_model(file);
    EvaluationPlan plan{std::move(model.graph), {}, {}, std::move(model.warnings)};
    if (config.score && !config.data) return plan;
    std::optional<Graph> source = other_source(file, config);
    const DetectorChoice choice = choose_with_source(plan.graph, source, config);
    const bool only_images = config.data && config.data->format == DataFormat::images;
    plan.test = only_images ? load_data_for(plan.graph, choice.detector, config, Split::test,
                                            Wanted::nothing)
                            : load_test_data(plan.graph, choice.detector, config, plan.warnings);
    if (only_images) std::ranges::copy(plan.test->warnings(), std::back_inserter(plan.warnings));
    plan.detector = detector_for(choice, config, *plan.test, plan.warnings);
    if (config.model) plan.task = config.model->task;
    if (const auto warning = normalization_warning(plan.graph, config))
        plan.warnings.push_back(*warning);

    const bool unlabelled = plan.test->target_kind() == TargetKind::none;
    if (reference == Reference::itself) {
        if (unlabelled) plan.unpruned = plan.graph;
        return plan;
    }
    if (unlabelled && !names_a_file(config) && config.score) {
        plan.test.reset();
        plan.detector.reset();
    } else if (unlabelled && !names_a_file(config)) {
        throw InputError(
            "{}: the data has no targets, and there is no model to compare outputs with\n"
            "  name the unpruned model: --set model.from=FILE",
            config.places.data);
    }
    if (names_a_file(config) && (unlabelled || only_matches(config))) {
        plan.unpruned = at_place(config.places.model, [&] {
            return comparable_unpruned(plan, std::move(source), file, config);
        });
    } else if (names_a_file(config) && (!is_config_model(config, file) || file.half)) {
        plan.scores_agreement = false;
        try {
            plan.unpruned = comparable_unpruned(plan, std::move(source), file, config);
        } catch (const InputError&) {
            // The targets score the model, whatever has become of the config's own.
            plan.unpruned.reset();
        }
    }
    return plan;
}

void announce_detector(const EvaluationPlan& plan, const Config& config, Engine& engine,
                       Observer& observer) {
    if (!plan.detector) return;
    observer.note("note: " + detector_note(*plan.detector));
    try_detector(engine, plan.unpruned ? *plan.unpruned : plan.graph, *plan.detector, config,
                 *plan.test, observer);
}

}  // namespace espalier
