#include "pipeline/model/model_and_data.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "data/layout.h"
#include "pipeline/model/model_classes.h"
#include "pipeline/model/model_pixels.h"
#include "trainer/score/evaluate.h"

namespace espalier {
namespace {

Shape with_free_spatial_axes(Shape input) {
    const std::size_t channel_axis = layout_of(input).channels_last ? input.size() - 1 : 1;
    for (std::size_t axis = 1; axis < input.size(); ++axis) {
        if (axis != channel_axis) input[axis] = free_size;
    }
    return input;
}

bool data_sets_the_size(const Config& config) {
    const bool pinned = config.model && config.model->input;
    return !pinned && (!config.data->crop.empty() || !config.data->resize.empty());
}

Dataset load_scorable_data(const Graph& graph, const std::optional<Detector>& detector,
                           const Config& config, std::vector<std::string>& warnings) {
    const Wanted wanted = targets_wanted(config);
    try {
        return load_data_for(graph, detector, config, Split::test, wanted);
    } catch (const InputError& error) {
        if (wanted != Wanted::any || has_box_labels(config)) throw;
        try {
            return load_data_for(graph, detector, config, Split::test,
                                 Wanted::labels);  // Stored as floats.
        } catch (const InputError&) {
            if (std::ranges::count(config.stages, Loss::match, &StageSettings::loss) == 0)
                throw error;
        }
        Dataset data = load_data_for(graph, detector, config, Split::test, Wanted::nothing);
        const std::string_view cause = error.what();
        warnings.push_back(fmt::format(
            "the data's targets are not used, since the model cannot be scored on them\n  {}",
            cause.substr(0, cause.find('\n'))));
        return data;
    }
}

}  // namespace

ModelFile model_file_of(const Config& config) {
    const ModelSettings& model = config.model.value();
    ModelFile file{model.from.value(), model.weights, model.outputs, {}, config.seed};
    if (model.input) file.inputs = {with_first(1, *model.input)};
    return file;
}

std::string output_shapes(const Graph& graph, const std::vector<Shape>& inputs) {
    const Shapes shapes = infer_shapes(graph, inputs);
    std::vector<std::string> outputs;
    outputs.reserve(graph.outputs.size());
    for (const std::string& name : graph.outputs) outputs.push_back(format_shape(shapes.at(name)));
    return fmt::to_string(fmt::join(outputs, ", "));
}

bool has_box_labels(const Config& config) {
    return config.data &&
           (config.data->format == DataFormat::yolo || config.data->format == DataFormat::coco);
}

Wanted targets_wanted(const Config& config) {
    Wanted wanted = Wanted::any;
    for (std::size_t i = 0; i < config.stages.size(); ++i) {
        const StageSettings& stage = config.stages[i];
        const bool regresses = stage.loss == Loss::mse || stage.loss == Loss::l1;
        // A stage that only prunes has the default loss, and no use for labels.
        if (!regresses && (stage.loss == Loss::match || !stage.trains())) continue;
        const Wanted needed = regresses ? Wanted::values : Wanted::labels;
        if (wanted != Wanted::any && wanted != needed) {
            throw InputError(
                "{}: stage '{}' has loss {}, and an earlier one takes the data's targets as {}\n"
                "  give every stage cross_entropy, or every stage mse or l1; match goes with "
                "either",
                config.places.stages[i], stage.name, loss_names.of(stage.loss),
                regresses ? "labels" : "values");
        }
        wanted = needed;
    }
    return wanted;
}

Dataset load_data_for(const Graph& graph, const std::optional<Detector>& detector,
                      const Config& config, Split split, Wanted wanted) {
    if (!config.data)
        throw InputError("{}: there is no `data` section\n  add one, with `format` and `path`",
                         config.places.file);
    return at_place(config.places.data, [&] {
        std::vector<Shape> inputs;
        for (const Input& input : graph.inputs) inputs.push_back(input.shape);
        DataSettings settings = *config.data;
        settings.normalization = normalization_for(graph, settings);
        Dataset data = load_dataset(
            settings, {split, inputs, wanted, config.seed, false, classes_of(graph, detector),
                       detector && detector->letterbox()});
        if (data_sets_the_size(config))
            std::ranges::transform(inputs, inputs.begin(), with_free_spatial_axes);
        data.check_fits(inputs);
        const std::vector<Shape> shapes = data.input_shapes(1);
        const std::string misfit = fmt::format("the model, made for {}, cannot take samples of {}",
                                               format_shape(without_first(graph.inputs[0].shape)),
                                               format_shape(without_first(shapes[0])));
        check_data(at_place(misfit, [&] { return with_input_shapes(graph, shapes); }), data);
        if (data.target_kind() == TargetKind::boxes && detector && detector->classes)
            data.limit_labels(*detector->classes);
        return data;
    });
}

Dataset load_test_data(const Graph& graph, const std::optional<Detector>& detector,
                       const Config& config, std::vector<std::string>& warnings) {
    Dataset data = load_scorable_data(graph, detector, config, warnings);
    warnings.insert(warnings.end(), data.warnings().begin(), data.warnings().end());
    return data;
}

std::optional<std::string> normalization_warning(const Graph& graph, const Config& config) {
    if (config.data->normalized) return std::nullopt;
    const Normalization given = normalization_for(graph, *config.data);
    // An array may hold floats that have been normalised already.
    if (config.data->format != DataFormat::npy && given.mean == Normalization{}.mean)
        refuse_unknown_mean(graph.metadata);
    const std::optional<Normalization> recorded =
        normalization_from_metadata(graph.metadata, given);
    if (!recorded || *recorded == given) return std::nullopt;
    std::string record = fmt::format("scale {}, channels {}", recorded->scale,
                                     channel_order_names.of(recorded->channels));
    if (graph.metadata.contains("espalier.mean"))
        record += fmt::format(", mean [{}]", fmt::join(recorded->mean, ", "));
    if (graph.metadata.contains("espalier.std"))
        record += fmt::format(" and std [{}]", fmt::join(recorded->std, ", "));
    return fmt::format(
        "{}: the data is not normalised as it was when the model was trained\n"
        "  the model records {}",
        config.places.data, record);
}

}  // namespace espalier
