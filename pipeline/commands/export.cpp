// `espalier export`.

#include <utility>

#include "base/files.h"
#include "export/vendors/adapt.h"
#include "formats/caffe.h"
#include "formats/fixed_sizes.h"
#include "graph/quantization.h"
#include "pipeline/commands/on_models.h"
#include "pipeline/commands/output_files.h"
#include "pipeline/deploy/board_export.h"
#include "pipeline/report/json.h"

namespace espalier {
namespace {

ExportOutcome export_caffemodel(const ExportRequest& request, const ModelFile& file,
                                Observer& observer) {
    if (request.encoding)
        throw InputError("--encoding is for ONNX, and a .caffemodel is always dense\n  remove it");
    const CaffeExport plan = plan_caffe_export(file);
    refuse_to_overwrite(request.out, plan.source);
    check_output_file(request.out, FileKind::caffemodel);
    if (plan.model.path != file.path) {
        observer.note(fmt::format("{} has any batch norm folded, so the weights come from {}",
                                  request.model.path, plan.model.path.string()));
    }
    const Graph graph = announced(load_model(plan.model), plan.model, observer).graph;
    if (is_quantized(graph)) {
        throw InputError(
            "{}: the model is int8, and a .caffemodel holds only floats\n"
            "  export a checkpoint from before the stage that quantizes, or write -o X.onnx",
            plan.model.path.string());
    }
    if (request.board) {
        const Profile profile = profile_of({request.board});
        if (profile.reads.format != ModelFormat::caffe)
            throw InputError("board '{}' reads ONNX\n  write -o X.onnx", profile.name);
        at_place(request.model.path, [&] { check_readable(profile, graph); });
    }
    const std::string bytes = caffemodel_with_weights(plan.source, graph);
    write_file(request.out, bytes);
    return {.path = request.out, .written = {bytes.size(), bytes.size()}, .caffe = plan};
}

ExportOutcome export_onnx(const ExportRequest& request, const ModelFile& file, Observer& observer) {
    std::optional<Encoding> encoding;
    if (request.encoding)
        encoding = at_place("--encoding", [&] { return encoding_names.parse(*request.encoding); });
    const Profile profile = profile_of({request.board});
    Graph graph = announced(load_model(file), file, observer).graph;
    if (!file.inputs.empty()) graph.metadata[sizes_key] = sizes_pinned;
    refuse_to_overwrite_model(request.out, file);
    check_output_file(request.out, FileKind::onnx);
    bool rounded_again = false;
    const PreparedExport prepared = at_place(request.model.path, [&] {
        const OnnxOptions options = onnx_options_for(profile, graph, encoding, file.inputs);
        const Graph adapted = graph_for(profile, graph, file.inputs);
        if (graph.tail && !adapted.tail) {
            observer.warn(
                fmt::format("the file for board '{}' has no tail, since {} may not run one\n"
                            "  select in your own program, or export without --board",
                            profile.name, profile.vendor));
        }
        rounded_again = rounds_otherwise(adapted, graph);
        if (rounded_again) {
            observer.warn(
                fmt::format("board '{}' takes only symmetric int8, so the activations are rounded "
                            "more coarsely\n"
                            "  score the result with `espalier eval`, or list the board in the run "
                            "that quantizes",
                            profile.name));
        }
        return prepare_export(adapted, options);
    });
    observer.throw_if_stopped();
    write_file(request.out, prepared.file);
    const ExportResult& written = prepared.result;
    ExportOutcome outcome{request.out, written, stored_bytes(file), rounded_again};
    if (const auto limit = profile.limits.file_bytes;
        limit && std::cmp_greater(written.bytes, *limit)) {
        outcome.failure = {
            Status::check_failed,
            fmt::format("{}: it is {}, and board '{}' has a limit of {}", request.out,
                        format_bytes(written.bytes), profile.name, format_bytes(*limit))};
    }
    return outcome;
}

}  // namespace

ExportOutcome export_command(const ExportRequest& request, CommandObserver& observer) {
    refuse_to_overwrite(request.out, request.model.path);
    const ModelFile file = model_file(request.model);
    refuse_fillers(file);
    return has_extension(request.out, ".caffemodel") ? export_caffemodel(request, file, observer)
                                                     : export_onnx(request, file, observer);
}

std::string json_of(const ExportOutcome& outcome) {
    Json document = export_object(outcome.path, outcome.written);
    if (outcome.caffe || outcome.rounded_again) document["error"] = nullptr;
    if (outcome.caffe) {
        document["model"] = outcome.caffe->model.path.string();
        document["source"] = outcome.caffe->source.string();
    }
    return json_text(document);
}

}  // namespace espalier
