// `espalier inspect`.

#include "base/error.h"
#include "graph/shapes.h"
#include "graph/sharing.h"
#include "pipeline/commands/on_models.h"
#include "pipeline/deploy/board_export.h"
#include "pipeline/report/json.h"

namespace espalier {
namespace {

/// A vendor's runtime gets an export, which has another size, and may not be possible.
Fit fit_of(const ModelFile& file, const Graph& graph, const Profile& board,
           const InspectOutcome& inspection) {
    if (board.vendor.empty()) return fit_on(board, graph, inspection.counted_at, inspection.bytes);
    Fit fit = fit_on(board, graph, inspection.counted_at, 0);
    if (!fit.obstacles.empty()) return fit;
    try {
        return fit_on(board, graph, inspection.counted_at,
                      export_for(board, file, graph, inspection.counted_at).bytes.size());
    } catch (const InputError& error) {
        fit.obstacles.emplace_back(error.what());
        return fit;
    }
}

InspectOutcome inspect_model(const ModelFile& file, const Graph& graph,
                             const std::optional<Profile>& board) {
    InspectOutcome inspection{.inputs = graph.inputs,
                              .counted_at = workable_input_shapes(graph),
                              .sparsity = weight_sparsity(graph),
                              .bytes = stored_bytes(file)};
    if (board) inspection.fit = fit_of(file, graph, *board, inspection);
    const Shapes shapes = infer_shapes(graph, inspection.counted_at);
    for (const std::string& name : graph.outputs)
        inspection.outputs.push_back({name, shapes.at(name)});
    inspection.layers = summarize(graph, inspection.counted_at);
    for (std::size_t i = 0; i < inspection.layers.size(); ++i) {
        const LayerSummary& layer = inspection.layers[i];
        inspection.total.macs += layer.macs;
        if (borrows_weight(graph, graph.nodes[i])) continue;
        inspection.total.weights += layer.weights;
        inspection.total.zeros += layer.zeros;
    }
    return inspection;
}

Json tensor_object(const Input& tensor) {
    return {{"name", tensor.name}, {"shape", tensor.shape}};
}

Json fit_object(const Fit& fit) {
    return {{"name", fit.board},
            {"fits", fit.obstacles.empty()},
            {"memory_bytes", fit.memory_bytes},
            {"obstacles", fit.obstacles}};
}

}  // namespace

InspectOutcome inspect_command(const InspectRequest& request, CommandObserver& observer) {
    const ModelFile file = model_file(request.model);
    const std::optional<Profile> board =
        request.board ? std::optional(profile_of({request.board})) : std::nullopt;
    const Graph graph = announced(load_model_to_inspect(file), file, observer).graph;
    InspectOutcome outcome =
        at_place(request.model.path, [&] { return inspect_model(file, graph, board); });
    if (board && !outcome.fit->obstacles.empty()) {
        outcome.failure = {Status::check_failed, fmt::format("{} does not fit board '{}'",
                                                             request.model.path, board->name)};
    }
    return outcome;
}

std::string json_of(const InspectOutcome& outcome) {
    return json_text({{"sparsity", outcome.sparsity},
                      {"weights", outcome.total.weights},
                      {"macs", outcome.total.macs},
                      {"bytes", outcome.bytes},
                      {"board", outcome.fit ? fit_object(*outcome.fit) : Json()},
                      {"inputs", array_of(outcome.inputs, tensor_object)},
                      {"outputs", array_of(outcome.outputs, tensor_object)},
                      {"layers", array_of(outcome.layers, [](const LayerSummary& layer) {
                           return Json{{"name", layer.name},    {"op", layer.op},
                                       {"shape", layer.output}, {"weights", layer.weights},
                                       {"zeros", layer.zeros},  {"macs", layer.macs}};
                       })}});
}

}  // namespace espalier
