#include "pipeline/model/recognition.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/codecs/lmdb.h"
#include "data/folders/recognize_format.h"
#include "data/layout.h"
#include "pipeline/config/text.h"
#include "pipeline/model/model_and_data.h"
#include "pipeline/model/model_classes.h"
#include "pipeline/model/model_detector.h"
#include "pipeline/model/model_pixels.h"

namespace espalier {
namespace {

/// Only a model that gives a class for each picture can have folders for its labels.
DataFormat format_for(const Graph& graph, const Config& config) {
    const DataFormat format = recognize_format(config.data->path);
    if (format != DataFormat::folder) return format;
    const Shapes shapes = infer_shapes(graph, workable_input_shapes(graph));
    const bool classifies = classes_of(graph).count &&
                            plane_size(shapes.at(graph.outputs[0])) == 1 &&
                            !choose_detector(graph, config).detector;
    return classifies ? format : DataFormat::images;
}

void take_flags(const DataHints& hints, bool scale_is_set, Normalization& normalization) {
    const auto is_finite = [](double value) { return std::isfinite(value); };
    if (!std::ranges::all_of(hints.mean, is_finite) || !std::ranges::all_of(hints.std, is_finite) ||
        std::ranges::any_of(hints.std, [](double value) { return value <= 0; }))
        throw InputError("--mean and --std must be numbers, and those of --std above 0");
    if (!hints.mean.empty()) normalization.mean = hints.mean;
    if (!hints.std.empty()) normalization.std = hints.std;
    // No pixel from 0 to 1 could have such a mean or spread.
    const auto is_large = [](double value) { return value > 1; };
    if (!scale_is_set &&
        (std::ranges::any_of(hints.mean, is_large) || std::ranges::any_of(hints.std, is_large)))
        normalization.scale = 1;
}

/// Returns it in words, with where it came from.
std::string settle_normalization(const Graph& graph, const DataHints& hints,
                                 const std::vector<std::string>& overrides, DataSettings& data) {
    const auto is_set = [&](std::string_view key) { return sets(overrides, key); };
    const bool is_given = !hints.mean.empty() || is_set("data.mean");
    if (is_given != (!hints.std.empty() || is_set("data.std")))
        throw InputError("only one of --mean and --std is given\n  give both, or neither");
    const bool floats = data.format == DataFormat::npy && holds_floats(data.path);
    if (floats && !is_given && data.normalization == Normalization{}) {
        data.normalized = true;
        return "none; the arrays are floats, and go in as they are";
    }
    if (plain_pixels(graph) && !is_given) return "none; the model takes bytes";

    const std::optional<Normalization> recorded = normalization_from_metadata(graph.metadata);
    if (!is_given) refuse_unknown_mean(graph.metadata);
    if (!recorded && !is_given) {
        throw InputError(
            "the model does not record its normalisation, and a wrong guess would ruin it\n"
            "  give the --mean and --std that it was trained with, for (pixel / 255 - mean) / std\n"
            "  most of timm's take --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225\n"
            "  YOLOs take --mean 0 --std 1; for blue first, add --set data.channels=bgr");
    }
    Normalization& used = data.normalization;
    if (!is_given) {
        used.mean = recorded->mean;
        used.std = recorded->std;
        if (!is_set("data.scale")) used.scale = recorded->scale;
    }
    if (recorded && !is_set("data.channels")) used.channels = recorded->channels;
    take_flags(hints, is_set("data.scale"), used);
    return fmt::format(
        "({} - {:g}) / {:g}{}; from {}",
        floats || used.scale == 1 ? "value" : fmt::format("value / {:g}", 1 / used.scale),
        fmt::join(used.mean, ","), fmt::join(used.std, ","),
        used.channels == ChannelOrder::bgr ? ", blue first" : "",
        is_given ? "your flags" : "the model's metadata");
}

}  // namespace

bool sets(const std::vector<std::string>& overrides, std::string_view key) {
    return std::ranges::any_of(overrides, [&](const std::string& assignment) {
        return assignment.starts_with(key) && assignment.find_first_of("= ") == key.size();
    });
}

Config recognized_config(const ModelFile& model, const DataHints& data, std::string_view sections,
                         const std::vector<std::string>& overrides, Observer& observer) {
    if (model.inputs.size() > 1)
        throw InputError("only a model with one input can be given another --shape here");
    std::string text =
        fmt::format("data: {{format: {}, path: {}}}\n{}model:\n  from: {}\n",
                    is_lmdb(data.path) ? "lmdb" : "images",  // For the keys that --set may give.
                    quote(data.path), sections, quote(model.path.string()));
    if (model.weights) text += fmt::format("  weights: {}\n", quote(model.weights->string()));
    if (!model.inputs.empty())
        text += fmt::format("  input: [{}]\n", fmt::join(without_first(model.inputs[0]), ", "));
    if (!model.outputs.empty()) text += "  outputs:\n";
    for (const std::string& output : model.outputs)
        text += fmt::format("    - {}\n", quote(output));
    Config config = parse_config(text, "the flags", overrides);
    config.places = {.file = "the flags",
                     .data = "--data",
                     .model = "MODEL",
                     .boards = "--board",
                     .timing = "timing",
                     .exported = "int8",
                     .accuracy_floor = "accuracy_floor",
                     .score = "--score"};
    if (!config.data || !config.model || !config.model->from)
        throw InputError("--set cannot remove the model or the data");

    const Graph graph = load_model(model_file_of(config)).graph;
    if (!sets(overrides, "data.format")) config.data->format = format_for(graph, config);
    const std::string normalization = at_place(model.path.string(), [&] {
        return settle_normalization(graph, data, overrides, *config.data);
    });
    observer.note(fmt::format("data: {}, in the format `{}`", data.path,
                              data_format_names.of(config.data->format)));
    observer.note("normalisation: " + normalization);
    return config;
}

}  // namespace espalier
