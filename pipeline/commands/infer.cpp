// `espalier infer`.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "graph/reference/halves.h"
#include "graph/shapes.h"
#include "pipeline/commands/on_models.h"
#include "pipeline/commands/output_files.h"
#include "pipeline/deploy/open_device.h"
#include "pipeline/deploy/timing.h"
#include "pipeline/model/inference.h"
#include "pipeline/model/model_pixels.h"
#include "pipeline/report/json.h"
#include "runtime/pack/reference_walk.h"

namespace espalier {
namespace {

void check_infer_files(const InferRequest& request, const ModelFile& file, const Graph& graph) {
    if (request.inputs.size() != graph.inputs.size() ||
        request.outputs.size() != graph.outputs.size()) {
        std::vector<std::string> names;
        for (const Input& input : graph.inputs) names.push_back(input.name);
        throw InputError(
            "{}: the model takes {} --input and {} --output, and got {} and {}\n"
            "  its inputs are {}; its outputs are {}",
            request.model.path, graph.inputs.size(), graph.outputs.size(), request.inputs.size(),
            request.outputs.size(), fmt::join(names, ", "), fmt::join(graph.outputs, ", "));
    }

    for (const std::string& output : request.outputs) {
        check_output_name(output);
        refuse_to_overwrite_model(output, file);
        for (const std::string& input : request.inputs) refuse_to_overwrite(output, input);
        check_output_file(output,
                          has_extension(output, ".png") ? FileKind::picture : FileKind::array);
        if (std::ranges::count(request.outputs, output) > 1)
            throw InputError("{}: it is given for two outputs\n  give each a file of its own",
                             output);
    }
}

/// It can be stopped before each layer.
std::vector<Tensor> reference_outputs(const Graph& graph, std::vector<Tensor> inputs,
                                      Observer& observer) {
    const Notify before_layer = [&](const std::string&) { observer.throw_if_stopped(); };
    ReferenceWalk walk(graph, std::move(inputs), before_layer);
    std::vector<Tensor> outputs;
    outputs.reserve(graph.outputs.size());
    for (const std::string& name : graph.outputs) outputs.push_back(walk.value(name));
    return outputs;
}

}  // namespace

InferOutcome infer_command(const InferRequest& request, CommandObserver& observer) {
    const EngineChoice choice = choice_of(request.engine);
    const ModelFile file = file_to_run(request.model);
    refuse_fillers(file);
    LoadedModel model =
        announced(load_model_for(file, array_shapes(request.inputs)), file, observer);
    const Graph& graph = model.graph;
    check_infer_files(request, file, graph);
    std::optional<Normalization> recorded =
        at_place(request.model.path, [&] { return normalization_from_metadata(graph.metadata); });
    // From picture to picture, a filter with no weights expects no scale in particular.
    if (!recorded && graph.constants.empty() && has_extension(request.outputs[0], ".png"))
        recorded.emplace();
    if (!recorded) recorded = plain_pixels(graph);
    std::vector<Tensor> inputs;
    for (std::size_t i = 0; i < request.inputs.size(); ++i) {
        observer.throw_if_stopped();
        InferenceInput input = read_input(request.inputs[i], graph, i, recorded, request.keep_size);
        for (const std::string& note : input.notes) observer.note(note);
        inputs.push_back(std::move(input.tensor));
    }
    const std::vector<Tensor> outputs =
        at_place(fmt::format("{} on {}", request.model.path, fmt::join(request.inputs, ", ")), [&] {
            infer_shapes(graph, shapes_of(inputs));
            if (choice.engine == EngineKind::reference)
                return reference_outputs(graph, std::move(inputs), observer);
            if (model.tests.empty()) add_remembered_tuning(model);
            return Session(*open_for_inference(choice, observer), graph, {.tuning = model.tuning})
                .run(inputs);
        });
    // The last chance: the outputs belong together, so all are written or none.
    observer.throw_if_stopped();
    InferOutcome outcome;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (!std::ranges::all_of(outputs[i].values,
                                 [](float value) { return std::isfinite(value); })) {
            observer.warn(fmt::format(
                "output '{}' has values that are not finite\n  check the input's scale{}",
                graph.outputs[i],
                asks_for_halves(graph) ? "; halves overflow past 65,504, and floats do not" : ""));
        }
        warn_of(write_output(request.outputs[i], outputs[i], graph, i, recorded), observer);
        outcome.outputs.push_back({graph.outputs[i], request.outputs[i], outputs[i].shape});
    }
    return outcome;
}

std::string json_of(const InferOutcome& outcome) {
    const auto output_object = [](const InferOutcome::Output& output) {
        return Json{{"name", output.name}, {"path", output.path}, {"shape", output.shape}};
    };
    return json_text({{"outputs", array_of(outcome.outputs, output_object)}});
}

}  // namespace espalier
