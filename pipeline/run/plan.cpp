#include "pipeline/run/plan.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "data/layout.h"
#include "formats/onnx.h"
#include "graph/ports.h"
#include "graph/quantization.h"
#include "graph/rewrite.h"
#include "graph/shapes.h"
#include "pipeline/deploy/board_export.h"
#include "pipeline/deploy/calibration.h"
#include "pipeline/deploy/timing.h"
#include "pipeline/model/model_and_data.h"
#include "pipeline/model/model_classes.h"
#include "pipeline/model/model_detector.h"
#include "pipeline/model/model_pixels.h"
#include "pipeline/report/score_text.h"
#include "pipeline/run/accuracy_floor.h"
#include "pipeline/run/boards.h"
#include "sparsity/pruning/filters.h"

namespace espalier {
namespace {

bool is_missing(const std::filesystem::path& path) {
    std::error_code ignored;
    return std::filesystem::status(path, ignored).type() == std::filesystem::file_type::not_found;
}

bool reworks_the_weights(const Config& config) {
    return !config.stages.empty() || config.exported.rounds();
}

void load_starting_model(RunPlan& plan, Purpose purpose) {
    const Config& config = plan.config;
    ModelFile file = model_file_of(config);
    if (is_prototxt(file.path) && file.weights && is_missing(*file.weights)) {
        if (purpose == Purpose::run) {
            throw InputError(
                "{}: there is no such file\n  set model.weights to the network's .caffemodel, or "
                "to "
                "null to start from its fillers",
                file.weights->string());
        }
        plan.notes.push_back(fmt::format("{}: {} is not there; the run itself will need it",
                                         config.places.model, file.weights->string()));
        file.weights.reset();
    } else if (has_only_fillers(file)) {
        plan.warnings.push_back(fmt::format(
            "{}: there is no model.weights, so the network starts untrained, from its fillers",
            config.places.model));
    }
    LoadedModel model =
        purpose == Purpose::run ? load_model(file, config.stages) : load_model_to_inspect(file);
    if (!has_only_fillers(file)) plan.source_bytes = stored_bytes(file);
    plan.graph = std::move(model.graph);
    remove_unused(plan.graph);
    plan.warnings.insert(plan.warnings.end(), model.warnings.begin(), model.warnings.end());
    if (plan.graph.tail) plan.notes.push_back(describe_tail(plan.graph));
    if (is_quantized(plan.graph) && reworks_the_weights(config)) {
        plan.quantized_source = plan.graph;
        plan.graph = without_quantization(std::move(plan.graph));
        plan.notes.push_back(fmt::format("{}: the model is quantized, and is taken back to floats",
                                         config.places.model));
    }
    if (config.model->keep_zeros && !has_only_fillers(file))
        plan.masks = masks_from_zeros(plan.graph);
}

/// Weights that learn nothing from targets go on expecting the normalisation that they record. But
/// a .prototxt only implies Caffe's usual one, so a config that gives another is believed.
void record_normalization(RunPlan& plan) {
    const Config& config = plan.config;
    if (config.data->normalized) return;
    const Normalization given = normalization_for(plan.graph, *config.data);
    auto warning =
        at_place(config.places.model, [&] { return normalization_warning(plan.graph, config); });
    if (config.model->from && is_prototxt(*config.model->from) && given != Normalization{})
        warning.reset();
    if (warning) plan.warnings.push_back(*warning);
    if (config.data->format != DataFormat::npy &&
        std::ranges::max(given.mean) > 255 * given.scale * 1.5) {
        plan.warnings.push_back(
            fmt::format("{}: data.mean is above every pixel, which data.scale makes at most {:g}\n"
                        "  for a mean and std from 0 to 255, set data.scale: 1",
                        config.places.data, 255 * given.scale));
    }
    if (warning && !config.learns_from_targets()) return;
    for (const auto& [key, value] : normalization_metadata(given)) plan.graph.metadata[key] = value;
}

void load_data(RunPlan& plan) {
    const Config& config = plan.config;
    const Wanted wanted = targets_wanted(config);
    const DetectorChoice choice = choose_detector(plan.graph, config);
    if (!choice.detector) record_class_names(plan.graph, config, plan.warnings);
    if (reworks_the_weights(config)) {
        plan.train = load_data_for(plan.graph, choice.detector, config, Split::train,
                                   wanted == Wanted::any ? Wanted::nothing : wanted);
    }
    plan.test = load_test_data(plan.graph, choice.detector, config, plan.warnings);
    if (plan.train || plan.test->target_kind() != TargetKind::none)
        plan.detector = detector_for(choice, config, *plan.test, plan.warnings);
    if (plan.detector) plan.notes.push_back(detector_note(*plan.detector));
    const std::vector<Shape> shapes = plan.test->input_shapes(1);
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        Shape& own = plan.graph.inputs[i].shape;
        own = fill_free_sizes(own, shapes[i]);
        if (plan.quantized_source) plan.quantized_source->inputs[i].shape = own;
    }
    record_normalization(plan);
}

/// Only a forecast of stages that count iterations can do without data.
void go_without_data(RunPlan& plan, Purpose purpose) {
    const Config& config = plan.config;
    const std::string absence =
        config.data ? fmt::format("{}: data.path is {}, which is not there", config.places.data,
                                  config.data->path.string())
                    : fmt::format("{}: there is no `data` section", config.places.file);
    const std::string_view remedy = config.data ? "set data.path to the folder that holds the data"
                                                : "add `data: {format: folder, path: FOLDER}`";
    if (purpose == Purpose::run) {
        throw InputError("{}{}\n  {}", absence,
                         !config.stages.empty()        ? ", and stages need data"
                         : config.exported.quantizes() ? ", and int8 is calibrated on data"
                         : config.exported.in_halves() ? ", and halves are scored on data"
                                                       : "",
                         remedy);
    }
    for (const StageSettings& stage : config.stages) {
        if (stage.epochs == 0) continue;
        throw InputError(
            "{}\n  stage '{}' counts epochs, so its length depends on the data\n"
            "  {}, or give the stage `iterations`",
            absence, stage.name, remedy);
    }
    targets_wanted(config);
    plan.notes.push_back(absence + "; the run itself will need data");
}

/// N:M counts along the input channels, which removing filters changes.
void check_runs_against_filters(RunPlan& plan, std::size_t index) {
    const PruningPlan& pruning = *plan.stages[index].pruning;
    const Pattern& pattern = pruning.settings.pattern;
    for (const Stage& earlier : std::span(plan.stages).first(index)) {
        if (!earlier.pruning) continue;
        const SparsitySettings& before = earlier.pruning->settings;
        if (pruning.removes_filters() && before.pattern.kind == Pattern::n_of_m) {
            throw InputError(
                "{}",
                about_pruning(
                    plan, index,
                    fmt::format("would break up the {} of stage '{}'\n  remove the filters first",
                                name_of(before.pattern), earlier.settings.name)));
        }
        const bool shapes_unknown = before.scope == Scope::global || before.budget;
        if (pattern.kind == Pattern::n_of_m && earlier.pruning->removes_filters() &&
            shapes_unknown && *before.round_to % pattern.run != 0) {
            throw InputError(
                "{}",
                about_pruning(plan, index,
                              fmt::format("needs channels in multiples of {0}, and stage '{1}' may "
                                          "leave others\n  set round_to there to {0}",
                                          pattern.run, earlier.settings.name)));
        }
    }
    std::vector<std::string> dense;
    for (const PlannedLayer& layer : pruning.layers) {
        if (layer.indivisible) dense.push_back(layer.name);
    }
    if (dense.empty()) return;
    plan.warnings.push_back(about_pruning(
        plan, index,
        fmt::format("leaves out the layers whose input channels {} does not divide: {}",
                    pattern.run, list_briefly(dense))));
}

/// Excluding part of a glob is usual. Excluding a layer that `layers` names is a contradiction.
void warn_of_excluded_targets(RunPlan& plan, std::size_t index) {
    const PruningPlan& pruning = *plan.stages[index].pruning;
    std::vector<std::string> names;
    for (const LayerTarget& entry : pruning.settings.layers) {
        const auto layer = std::ranges::find(pruning.layers, entry.layers, &PlannedLayer::name);
        if (entry.target > 0 && layer != pruning.layers.end() &&
            layer->skip_reason == excluded_by_name)
            names.push_back(layer->name);
    }
    if (names.empty()) return;
    plan.warnings.push_back(about_pruning(
        plan, index,
        fmt::format("excludes layers that it gives a target, and will not prune them: {}\n"
                    "  take them out of `exclude` or of `layers`",
                    list_briefly(names))));
}

void warn_of_untimed_tail(RunPlan& plan) {
    const auto has_deadline = [](const Target& board) {
        return board.profile.limits.first_budget_ms.has_value();
    };
    if (!plan.graph.tail || std::ranges::none_of(plan.boards, has_deadline)) return;
    plan.warnings.emplace_back(
        "the model's tail that selects is not timed\n  leave room for it in the deadline");
}

/// Medians are soft only in the first stage that trains.
std::map<std::string, double> softness_in_stage(const Config& config, std::size_t stage) {
    std::map<std::string, double> softness;
    if (std::ranges::any_of(std::span(config.stages).first(stage), &StageSettings::trains))
        return softness;
    for (const LayerSettings& layer : config.model->layers) {
        if (layer.softness > 0) softness[layer.name] = layer.softness;
    }
    return softness;
}

void warn_of_untrained_scales(RunPlan& plan, std::size_t stage) {
    if (!starts_untrained(plan.config) ||
        std::ranges::any_of(std::span(plan.config.stages).first(stage), &StageSettings::trains))
        return;
    plan.warnings.push_back(
        fmt::format("{}: its scales will be chosen for an untrained model, and then stay\n"
                    "  put a stage before it that trains in floats",
                    place_of_stage(plan.config, stage)));
}

/// The forecast of a budget is of the deepest pruning that it may choose. The stages after it are
/// forecast as if it chose none, and so hold whatever it does.
void plan_stages(RunPlan& plan) {
    if (plan.config.stages.empty()) return;
    Graph graph = with_input_shapes(
        plan.graph, plan.train ? plan.train->input_shapes(1) : workable_input_shapes(plan.graph));
    const auto samples = plan.train ? std::optional(plan.train->size()) : std::nullopt;
    Masks masks = plan.masks;
    std::shared_ptr<const Graph> shapes;
    for (std::size_t i = 0; i < plan.config.stages.size(); ++i) {
        StageSettings settings = plan.config.stages[i];
        settings.softness = softness_in_stage(plan.config, i);
        if (settings.sparsity) settings.sparsity->vector_width = widest_vectors(plan.boards);
        if (settings.quantizes && (i == 0 || !plan.config.stages[i - 1].quantizes)) {
            warn_of_untrained_scales(plan, i);
            graph = quantize_for_timing(std::move(graph), plan.config.exported.quantization);
            shapes.reset();
        }
        const Stage& stage = plan.stages.emplace_back(at_place(
            place_of_stage(plan.config, i), [&] { return plan_stage(settings, graph, samples); }));
        if (!shapes) shapes = std::make_shared<Graph>(without_values(graph));
        plan.starts.push_back({shapes, masks});
        std::optional<Forecast>& expected = plan.forecasts.emplace_back();
        if (!stage.pruning) continue;
        check_runs_against_filters(plan, i);
        warn_of_excluded_targets(plan, i);
        expected = forecast(*stage.pruning, masks, stage.epoch_length_if_used());
        if (settings.has_budget()) {
            plan.budget->graph = graph;
            plan.budget->masks = masks;
            apply_masks(masks, plan.budget->graph);
            continue;
        }
        masks = std::move(expected->masks_after);
        if (!settings.removes_filters()) continue;
        remove_masked_filters(*stage.pruning, graph, masks);
        shapes.reset();
    }
}

void warn_of_untrained_teacher(RunPlan& plan) {
    const std::vector<StageSettings>& stages = plan.config.stages;
    const auto distills = [](const StageSettings& stage) { return stage.distill.has_value(); };
    if (plan.config.model->from || std::ranges::none_of(stages, distills) ||
        !(stages[0].sparsity || stages[0].distill))
        return;
    plan.warnings.push_back(
        fmt::format("{}: distill would learn from the untrained model that this stage begins "
                    "with\n  put a stage "
                    "before it that trains the dense model",
                    place_of_stage(plan.config, 0)));
}

}  // namespace

Config RunPlan::as_written() const {
    Config written = config;
    written.exported.quantization = written_quantization;
    return written;
}

RunPlan plan_run(Config config_to_run, const std::string& host, Purpose purpose) {
    RunPlan plan{std::move(config_to_run)};
    const Config& config = plan.config;
    plan.written_quantization = config.exported.quantization;
    if (!config.model) {
        throw InputError(
            "{}: there is no `model` section\n  add one, with `input` and `layers`, or with `from`",
            config.places.file);
    }
    if (config.network) {
        plan.graph = *config.network;
    } else {
        at_place(config.places.model, [&] { load_starting_model(plan, purpose); });
    }
    if (config.data && !is_missing(config.data->path)) {
        load_data(plan);
    } else if (config.data || reworks_the_weights(config)) {
        go_without_data(plan, purpose);
    }
    if (!plan.test && config.model->detector) choose_detector(plan.graph, config);  // It must fit.
    // A model that is past the file format's limits is refused now, and not at its first
    // checkpoint.
    at_place(config.places.model, [&] { serialize_onnx(plan.graph); });
    plan_boards(plan, host, purpose);
    warn_of_untimed_tail(plan);
    for (const std::string& note : suit_int8_to(plan.boards, plan.config.exported.quantization))
        plan.notes.push_back(note);
    plan_stages(plan);
    weigh_patterns(plan);
    warn_of_untrained_teacher(plan);
    check_floor_can_be_judged(plan);

    const bool size_awaits_data = config.data && !plan.test && config.timing.shapes.empty();
    if (!plan.boards.empty() && !size_awaits_data)
        at_place(config.places.timing, [&] { shapes_to_time(plan.graph, config.timing.shapes); });
    return plan;
}

bool removes_filters(const RunPlan& plan, std::size_t stages) {
    return std::ranges::any_of(std::span(plan.config.stages).first(stages),
                               &StageSettings::removes_filters);
}

std::string place_of_stage(const Config& config, std::size_t stage) {
    return fmt::format("{}: stage '{}'", config.places.stages[stage], config.stages[stage].name);
}

std::string about_pruning(const RunPlan& plan, std::size_t stage, std::string_view explanation) {
    return fmt::format("{}: stage '{}' {}", plan.config.places.sparsity[stage],
                       plan.stages[stage].settings.name, explanation);
}

std::vector<std::string> check_targets(const RunPlan& plan) {
    std::vector<std::string> warnings;
    for (std::size_t i = 0; i < plan.stages.size(); ++i) {
        const std::optional<Forecast>& expected = plan.forecasts[i];
        if (!expected || expected->reachable) continue;
        std::string explanation = expected->explanation;
        if (plan.stages[i].settings.has_budget())
            explanation.replace(0, explanation.find('\n'),
                                "cannot finish the ramp that a budget may need");
        warnings.push_back(about_pruning(plan, i, explanation));
        if (plan.stages[i].pruning->settings.preset != Preset::jacinto)
            throw InputError("{}", warnings.back());
    }
    return warnings;
}

}  // namespace espalier
