// The commands that work on a model's file.
#include "cli/commands.h"

#include <fmt/format.h>
#include <algorithm>
#include <utility>
#include "base/error.h"
#include "base/files.h"

#include "cli/console.h"
#include "cli/flag_values.h"
#include "cli/text/results.h"
#include "cli/text/table.h"
#include "export/vendors/adapt.h"
#include "formats/caffe.h"
#include "formats/fixed_sizes.h"
#include "graph/reference/reference.h"
#include "graph/shapes.h"
#include "pipeline/commands/output_files.h"
#include "pipeline/deploy/board_export.h"
#include "pipeline/deploy/timing.h"
#include "pipeline/model/inference.h"
#include "pipeline/report/json.h"

namespace espalier {
namespace {

void export_caffemodel(const Flags& flags) {
    if (flags.encoding)
        throw InputError("--encoding is for ONNX, and a .caffemodel is always dense\n  remove it");
    const CaffeExport plan = plan_caffe_export(model_file(flags));
    refuse_to_overwrite(flags.out, plan.source);
    check_output_file(flags.out, FileKind::caffemodel);
    if (plan.model.path != flags.model) {
        print_message(fmt::format("{} has any batch norm folded, so the weights come from {}",
                                  flags.model, plan.model.path.string()));
    }
    const Graph graph = load_and_warn(plan.model).graph;
    if (flags.board) {
        const Profile profile = profile_of(flags);
        if (profile.reads.format != ModelFormat::caffe)
            throw InputError("board '{}' reads ONNX\n  write -o X.onnx", profile.name);
        at_place(flags.model, [&] { check_readable(profile, graph); });
    }
    const std::string bytes = caffemodel_with_weights(plan.source, graph);
    write_file(flags.out, bytes);
    print_result(flags.json
                     ? caffe_export_json(flags.out, plan, bytes.size())
                     : printable(fmt::format("{}: {} bytes; a copy of {} with the weights of {}\n",
                                             flags.out, format_count(bytes.size()),
                                             plan.source.string(), plan.model.path.string())));
}

void check_infer_files(const Flags& flags, const Graph& graph) {
    if (flags.inputs.size() != graph.inputs.size() ||
        flags.outputs.size() != graph.outputs.size()) {
        std::vector<std::string> names;
        for (const Input& input : graph.inputs) names.push_back(input.name);
        throw InputError(
            "{}: the model takes {} --input and {} --output, and got {} and {}\n"
            "  its inputs are {}; its outputs are {}",
            flags.model, graph.inputs.size(), graph.outputs.size(), flags.inputs.size(),
            flags.outputs.size(), fmt::join(names, ", "), fmt::join(graph.outputs, ", "));
    }

    for (const std::string& output : flags.outputs) {
        check_output_name(output);
        refuse_to_overwrite_model(output, flags);
        for (const std::string& input : flags.inputs) refuse_to_overwrite(output, input);
        check_output_file(output,
                          has_extension(output, ".png") ? FileKind::picture : FileKind::array);
        if (std::ranges::count(flags.outputs, output) > 1)
            throw InputError("{}: it is given for two outputs\n  give each a file of its own",
                             output);
    }
}

}  // namespace

void inspect_command(const Flags& flags) {
    const ModelFile file = model_file(flags);
    const std::optional<Profile> board =
        flags.board ? std::optional(profile_of(flags)) : std::nullopt;
    const Graph graph = with_warnings_printed(file, load_model_to_inspect(file)).graph;
    const Inspection inspection =
        at_place(flags.model, [&] { return inspect_model(file, graph, board); });
    print_result(flags.json ? inspect_json(inspection)
                            : inspect_text(inspection, flags.all_layers));
    if (board && !inspection.fit->obstacles.empty())
        throw CheckFailure("{} does not fit board '{}'", flags.model, board->name);
}

void export_command(const Flags& flags) {
    refuse_to_overwrite(flags.out, flags.model);
    refuse_fillers(model_file(flags));
    if (has_extension(flags.out, ".caffemodel")) return export_caffemodel(flags);
    std::optional<Encoding> encoding;
    if (flags.encoding)
        encoding = at_place("--encoding", [&] { return encoding_names.parse(*flags.encoding); });
    const Profile profile = profile_of(flags);
    const ModelFile file = model_file(flags);
    Graph graph = load_and_warn(file).graph;
    if (!file.inputs.empty()) graph.metadata[sizes_key] = sizes_pinned;
    refuse_to_overwrite_model(flags.out, flags);
    check_output_file(flags.out, FileKind::onnx);
    const ExportResult result = at_place(flags.model, [&] {
        const OnnxOptions options = onnx_options_for(profile, graph, encoding, file.inputs);
        const Graph adapted = graph_for(profile, graph, file.inputs);
        if (rounds_otherwise(adapted, graph)) {
            warn_of(
                {fmt::format("board '{}' takes only symmetric int8, so the activations are rounded "
                             "more coarsely\n"
                             "  score the result with `espalier eval`, or list the board in the "
                             "run that quantizes",
                             profile.name)});
        }
        return export_model(adapted, options, flags.out);
    });
    print_result(flags.json ? export_json(flags.out, result)
                            : export_text(flags.out, result, stored_bytes(file)));
    if (const auto limit = profile.limits.file_bytes;
        limit && std::cmp_greater(result.bytes, *limit))
        throw CheckFailure("{}: it is {}, and board '{}' has a limit of {}", flags.out,
                           format_bytes(result.bytes), profile.name, format_bytes(*limit));
}

void infer_command(const Flags& flags) {
    const bool reference = at_place("--engine", [&] {
                               return choose(flags.engine, {"opencl", "reference"});
                           }) == 1;
    refuse_fillers(model_file(flags));
    LoadedModel model = load_and_warn(model_file(flags), array_shapes(flags.inputs));
    const Graph& graph = model.graph;
    check_infer_files(flags, graph);
    std::optional<Normalization> recorded =
        at_place(flags.model, [&] { return normalization_from_metadata(graph.metadata); });
    // From picture to picture, a filter with no weights expects no scale in particular.
    if (!recorded && graph.constants.empty() && has_extension(flags.outputs[0], ".png"))
        recorded.emplace();
    std::vector<Tensor> inputs;
    for (std::size_t i = 0; i < flags.inputs.size(); ++i) {
        InferenceInput input = read_input(flags.inputs[i], graph, i, recorded, flags.keep_size);
        for (const std::string& note : input.notes) print_message(note);
        inputs.push_back(std::move(input.tensor));
    }
    const std::vector<Tensor> outputs =
        at_place(fmt::format("{} on {}", flags.model, fmt::join(flags.inputs, ", ")), [&] {
            infer_shapes(graph, shapes_of(inputs));
            if (model.tests.empty() && !reference) add_remembered_tuning(model);
            return reference ? run_reference(graph, inputs)
                             : Session(*open_device(flags.device), graph, {.tuning = model.tuning})
                                   .run(inputs);
        });
    std::vector<TableRow> rows;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        warn_of(write_output(flags.outputs[i], outputs[i], graph, i, recorded));
        rows.push_back({graph.outputs[i], format_shape(outputs[i].shape), flags.outputs[i]});
    }
    print_result(flags.json ? infer_json(graph.outputs, flags.outputs, shapes_of(outputs))
                            : format_table(rows, "lll"));
}

}  // namespace espalier
