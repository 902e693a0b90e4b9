#include "cli/commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/files.h"
#include "cli/progress.h"
#include "cli/scores.h"
#include "cli/text.h"
#include "data/npy.h"
#include "formats/caffe.h"
#include "graph/reference.h"
#include "graph/shapes.h"
#include "pipeline/convert/convert.h"
#include "pipeline/evaluation.h"
#include "pipeline/inference.h"
#include "pipeline/json.h"
#include "pipeline/run_folder.h"
#include "trainer/evaluate.h"

namespace espalier {
namespace {

std::unique_ptr<Device> open_device(const Flags& flags) {
    const DeviceInfo info = choose_device(list_devices(), flags.device);
    print_message(fmt::format("device {}: {} ({})", info.index, info.name, describe_kernels(info)));
    return std::make_unique<Device>(info);
}

void fail_if_any(const std::vector<std::string>& failures) {
    if (!failures.empty()) throw CheckFailure("{}", fmt::join(failures, "\n"));
}

void warn_of(const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) print_message("warning: " + warning);
}

std::vector<Shape> parse_shapes(const std::vector<std::string>& texts) {
    std::vector<Shape> shapes(texts.size());
    at_place("--shape", [&] { std::ranges::transform(texts, shapes.begin(), parse_shape); });
    return shapes;
}

ModelFile model_file(const Flags& flags) {
    return {flags.model, flags.weights, flags.cut, parse_shapes(flags.input_shapes)};
}

Graph load_graph(const ModelFile& file, const std::vector<Shape>& to_run_on = {}) {
    LoadedModel model = load_model_for(file, to_run_on);
    warn_of(model.warnings);
    if (has_only_fillers(file))
        print_message(
            "there is no --weights, so these are the fillers' weights, and not pruned ones");
    return std::move(model.graph);
}

/// For the commands whose result depends on the weights' values.
void refuse_fillers(const ModelFile& file) {
    if (!has_only_fillers(file)) return;
    throw InputError("{}: a .prototxt holds no weights\n  name its .caffemodel with --weights",
                     file.path.string());
}

void refuse_to_overwrite(const std::string& output, const std::filesystem::path& input) {
    if (std::error_code missing; std::filesystem::equivalent(output, input, missing)) {
        throw InputError("{}: this is also an input, and would be lost\n  write to another file",
                         output);
    }
}

/// For a model that has loaded.
void refuse_to_overwrite_model(const std::string& output, const Flags& flags) {
    refuse_to_overwrite(output, flags.model);
    for (const auto& source : weight_files(model_file(flags))) refuse_to_overwrite(output, source);
}

void run(const Flags& flags) {
    const RunPlan plan = plan_run(load_config(flags.config, flags.overrides),
                                  flags.dry_run ? Purpose::forecast : Purpose::run);
    for (const std::string& note : plan.notes) print_message("note: " + note);
    warn_of(plan.warnings);
    if (flags.dry_run) {
        print_result(flags.json ? forecast_json(plan) : forecast_text(plan));
        fail_if_any(check_targets(plan));
        return;
    }
    warn_of(check_targets(plan));
    Progress progress;
    const auto folder = choose_run_folder(
        flags.out.empty() ? std::nullopt : std::optional<std::filesystem::path>(flags.out),
        plan.config, flags.resume);
    if (flags.resume && flags.out.empty() && !std::filesystem::exists(folder)) {
        progress.warn(
            "no run under runs/ has this config and these --set flags, so a new one starts");
    }
    const std::unique_ptr<Device> device = needs_device(plan) ? open_device(flags) : nullptr;
    const RunReport report = execute_run(plan, device.get(), folder, flags.resume, progress);
    print_result(flags.json ? run_json(report) : run_text(report));
    fail_if_any(report.failures);
}

void inspect(const Flags& flags) {
    const ModelFile file = model_file(flags);
    const Graph graph = load_graph(file);
    const Inspection inspection =
        at_place(flags.model, [&] { return inspect_model(graph, weight_files(file)); });
    print_result(flags.json ? inspect_json(inspection)
                            : inspect_text(inspection, flags.all_layers));
}

void export_caffemodel(const Flags& flags) {
    if (flags.encoding)
        throw InputError("--encoding is for ONNX, and a .caffemodel is always dense\n  remove it");
    const CaffeExport plan = plan_caffe_export(model_file(flags));
    refuse_to_overwrite(flags.out, plan.source);
    if (plan.model.path != flags.model) {
        print_message(fmt::format("{} has any batch norm folded, so the weights come from {}",
                                  flags.model, plan.model.path.string()));
    }
    const std::string bytes = caffemodel_with_weights(plan.source, load_graph(plan.model));
    write_file(flags.out, bytes);
    print_result(flags.json
                     ? caffe_export_json(flags.out, plan, bytes.size())
                     : printable(fmt::format("{}: {} bytes; a copy of {} with the weights of {}\n",
                                             flags.out, format_count(bytes.size()),
                                             plan.source.string(), plan.model.path.string())));
}

void export_file(const Flags& flags) {
    refuse_to_overwrite(flags.out, flags.model);
    refuse_fillers(model_file(flags));
    if (has_extension(flags.out, ".caffemodel")) return export_caffemodel(flags);
    const Encoding encoding = at_place(
        "--encoding", [&] { return encoding_names.parse(flags.encoding.value_or("sparse")); });

    for (const char* other :
         {".ckpt", ".prototxt", ".pt", ".pth", ".tflite", ".h5", ".keras", ".engine", ".rknn"}) {
        if (!has_extension(flags.out, other)) continue;
        throw InputError(
            "{}: {} names a checkpoint or another tool's file\n  end it in .onnx or "
            ".caffemodel",
            flags.out, other);
    }
    const Graph graph = load_graph(model_file(flags));
    refuse_to_overwrite_model(flags.out, flags);
    const ExportResult result =
        at_place(flags.model, [&] { return export_model(graph, encoding, flags.out); });
    print_result(flags.json ? export_json(flags.out, result) : export_text(flags.out, result));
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
        refuse_to_overwrite_model(output, flags);
        for (const std::string& input : flags.inputs) refuse_to_overwrite(output, input);
        if (std::ranges::count(flags.outputs, output) > 1)
            throw InputError("{}: it is given for two outputs\n  give each a file of its own",
                             output);
    }
}

void infer(const Flags& flags) {
    const bool reference = at_place("--engine", [&] {
                               return choose(flags.engine, {"opencl", "reference"});
                           }) == 1;
    refuse_fillers(model_file(flags));
    const Graph graph = load_graph(model_file(flags), array_shapes(flags.inputs));
    check_infer_files(flags, graph);
    const std::optional<Normalization> recorded =
        at_place(flags.model, [&] { return normalization_from_metadata(graph.metadata); });
    std::vector<Tensor> inputs;
    for (std::size_t i = 0; i < flags.inputs.size(); ++i) {
        InferenceInput input =
            read_input(flags.inputs[i], graph.inputs[i].shape, recorded, flags.keep_size);
        for (const std::string& note : input.notes) print_message(note);
        inputs.push_back(std::move(input.tensor));
    }
    const std::vector<Tensor> outputs =
        at_place(fmt::format("{} on {}", flags.model, fmt::join(flags.inputs, ", ")), [&] {
            infer_shapes(graph, shapes_of(inputs));
            return reference ? run_reference(graph, inputs)
                             : Session(*open_device(flags), graph,
                                       {.tuning_folder = default_cache_folder()})
                                   .run(inputs);
        });
    std::vector<TableRow> rows;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        write_npy(flags.outputs[i], outputs[i], index_tensors(graph).contains(graph.outputs[i]));
        rows.push_back({graph.outputs[i], format_shape(outputs[i].shape), flags.outputs[i]});
    }
    print_result(flags.json ? infer_json(graph.outputs, flags.outputs, shapes_of(outputs))
                            : format_table(rows, "lll"));
}

void eval(const Flags& flags) {
    const Config config = load_config(flags.config, flags.overrides);
    const ModelFile file = completed_by(config, model_file(flags));
    refuse_fillers(file);
    const EvaluationPlan plan = plan_evaluation(file, config);
    warn_of(plan.warnings);
    const Scores scores = at_place(flags.model, [&] {
        return evaluate(*open_device(flags), plan.graph, plan.test, plan.unpruned);
    });
    print_result(flags.json ? eval_json(scores, plan.test.size())
                            : eval_text(scores, plan.test.size()));
    if (scores.agreement) print_message(agreement_note);
}

TimingRequest timing_request(const Flags& flags) {
    constexpr std::int64_t most_runs = 1'000'000;
    at_place("--board", [&] { return choose(flags.board, {"host"}); });
    if (flags.runs && (*flags.runs < 1 || *flags.runs > most_runs))
        throw InputError("--runs is {}, and must be from 1 to {}", *flags.runs, most_runs);
    if (flags.budget_ms && (!std::isfinite(*flags.budget_ms) || *flags.budget_ms <= 0)) {
        throw InputError("--budget-ms is {}, and must be a number above 0", *flags.budget_ms);
    }
    return {parse_shapes(flags.shapes),
            flags.runs,
            flags.budget_ms,
            {.tuning_folder = default_cache_folder(), .tune = flags.tune}};
}

void time(const Flags& flags) {
    const TimingRequest request = timing_request(flags);
    const Graph graph = load_graph(model_file(flags), request.shapes);
    if (flags.trace) refuse_to_overwrite_model(*flags.trace, flags);
    const BoardResult board = at_place(flags.model, [&] {
        const std::vector<TestCase> cases = test_cases(graph, request);
        return time_on_host(*open_device(flags), graph, cases, request);
    });
    if (flags.trace) write_file(*flags.trace, trace_json(board));
    print_result(flags.json ? time_json(board) : time_text(board));
    fail_if_any(board.failures);
}

void convert(const Flags& flags) {
    for (const auto& input : {std::optional(flags.solver), flags.net, flags.weights}) {
        if (input) refuse_to_overwrite(flags.out, *input);
    }
    const Conversion conversion = convert_solver(
        {flags.solver, flags.net, flags.weights, flags.out, parse_shapes(flags.input_shapes)});
    std::error_code missing;
    if (!flags.force && std::filesystem::exists(flags.out, missing) &&
        read_file(flags.out) != conversion.yaml) {
        throw InputError(
            "{}: it holds something else, which would be lost\n"
            "  write to another file, or add --force",
            flags.out);
    }
    write_file(flags.out, conversion.yaml);
    std::string text;
    for (const std::string& note : conversion.notes) text += note + '\n';
    print_result(flags.json ? convert_json(flags.out, conversion.notes)
                            : printable(fmt::format("{}config: {}\n", text, flags.out)));
}

void devices(const Flags& flags) {
    const std::vector<DeviceInfo> all = list_devices();
    const int chosen = choose_device(all).index;
    print_result(flags.json ? devices_json(all, chosen) : devices_text(all, chosen));
}

}  // namespace

void run_command(const Flags& flags) {
    switch (flags.command) {
        case Command::run:
            return run(flags);
        case Command::inspect:
            return inspect(flags);
        case Command::export_model:
            return export_file(flags);
        case Command::infer:
            return infer(flags);
        case Command::eval:
            return eval(flags);
        case Command::time:
            return time(flags);
        case Command::convert:
            return convert(flags);
        case Command::devices:
            return devices(flags);
    }
}

}  // namespace espalier
