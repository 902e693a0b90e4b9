#include "pipeline/run/model_export.h"

#include <algorithm>

#include "base/files.h"
#include "graph/quantization.h"
#include "graph/reference/halves.h"
#include "graph/sharing.h"
#include "pipeline/deploy/calibration.h"
#include "pipeline/report/recipe.h"
#include "pipeline/search/trials.h"

namespace espalier {
namespace {

/// With no stages there is no checkpoint to show that a resumed run has the model that it began
/// with.
void refuse_another_model(const std::filesystem::path& model, std::string_view file) {
    if (std::filesystem::exists(model) && read_file(model) != file) {
        throw InputError(
            "{}: the model has changed since this was exported, or an earlier release wrote it\n"
            "  start a new run with another --out, or time this file with `espalier time`",
            model.string());
    }
}

}  // namespace

Graph int8_model(const RunPlan& plan, Engine& engine, const Graph& prepared, Observer& observer) {
    return at_place(plan.config.places.exported, [&] {
        return calibrate_and_quantize(engine, prepared, *plan.train,
                                      plan.config.exported.quantization, observer);
    });
}

Graph write_model(const RunPlan& plan, Engine* engine, const TrainingState& state,
                  RunReport& report, Observer& observer) {
    const ExportSettings& settings = plan.config.exported;
    Graph trained = state.float_graph();
    if (settings.in_halves()) trained.metadata[halves_key] = std::string("1");
    PreparedExport prepared = prepare_export(trained, {settings.encoding});
    Graph dense = without_quantization(std::move(prepared.graph));
    dense.metadata.erase(halves_key);
    if (settings.quantizes()) {
        const ExportResult floats = prepared.result;
        prepared = prepare_export(
            state.before_int8 ? state.graph : int8_model(plan, *engine, dense, observer),
            {settings.encoding});
        if (settings.quantization.float_layers && settings.quantization.exclude.empty())
            warn_of_float_layers(prepared.graph, observer);
        prepared.result = {prepared.result.bytes, floats.dense_bytes, floats.error};
    }
    if (plan.stages.empty()) refuse_another_model(report.model, prepared.file);
    observer.throw_if_stopped();
    write_file(report.model, prepared.file);
    report.exported = prepared.result;
    report.export_description = describe_export(settings);
    if (!removes_filters(plan, plan.stages.size())) return dense;
    PreparedExport whole = prepare_export(state.unpruned.value(), {Encoding::dense});
    report.exported.dense_bytes = whole.result.bytes;
    return std::move(whole.graph);
}

std::vector<LayerReport> compare_layers(const Graph& exported, const Graph& trained,
                                        const Graph& dense, Encoding encoding) {
    constexpr double least_masked = 0.05;
    std::vector<LayerReport> layers;
    for (const Node& node : exported.nodes) {
        const auto before = std::ranges::find(dense.nodes, node.name, &Node::name);
        if (!has_weights(node) || borrows_weight(exported, node) || before == dense.nodes.end())
            continue;
        const Tensor& weight = exported.constants.at(weight_name(node));
        const Tensor& floats = layer_weight(trained, node.name);
        layers.push_back({node.name, weight.shape, dense.constants.at(weight_name(*before)).shape,
                          count_zeros(weight), stored_layer_bytes(exported, node, encoding),
                          stored_layer_bytes(dense, *before, Encoding::dense),
                          static_cast<double>(count_zeros(floats)) >=
                              least_masked * static_cast<double>(floats.values.size())});
    }
    return layers;
}

void compare_with_users_file(const RunPlan& plan, RunReport& report, Observer& observer) {
    if (!plan.source_bytes) return;
    report.source = {*plan.config.model->from, *plan.source_bytes};
    const bool meant_to_shrink =
        plan.config.exported.quantizes() ||
        (plan.config.first_pruning_stage() && plan.config.exported.encoding != Encoding::dense);
    if (!meant_to_shrink || report.exported.bytes <= *plan.source_bytes) return;
    observer.warn(fmt::format("the export is larger than {}: {} bytes against {}",
                              report.source->path.string(), format_count(report.exported.bytes),
                              format_count(*plan.source_bytes)));
}

}  // namespace espalier
