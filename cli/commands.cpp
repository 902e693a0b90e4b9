#include "cli/commands.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "cli/progress.h"
#include "cli/table.h"
#include "cli/text.h"
#include "data/npy.h"
#include "graph/reference.h"
#include "graph/shapes.h"
#include "pipeline/json.h"
#include "pipeline/model_file.h"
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

void refuse_to_overwrite(const std::string& output, const std::string& input) {
    if (std::error_code missing; std::filesystem::equivalent(output, input, missing)) {
        throw InputError("{}: this is also an input, and would be lost\n  write to another file",
                         output);
    }
}

void run(const Flags& flags) {
    const RunPlan plan = plan_run(load_config(flags.config, flags.overrides));
    Progress progress;
    for (const std::string& warning : plan.warnings) progress.warn(warning);
    if (flags.dry_run) {
        print_result(flags.json ? forecast_json(plan) : forecast_text(plan));
        fail_if_any(check_targets(plan));
        return;
    }
    for (const std::string& warning : check_targets(plan)) progress.warn(warning);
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
    const Inspection inspection = inspect_model(flags.model);
    print_result(flags.json ? inspect_json(inspection) : inspect_text(inspection));
}

void export_file(const Flags& flags) {
    const Encoding encoding =
        at_place("--encoding", [&] { return encoding_names.parse(flags.encoding); });
    refuse_to_overwrite(flags.out, flags.model);
    if (std::filesystem::path(flags.out).extension() == ".ckpt") {
        throw InputError(
            "{}: that is a checkpoint's name, and an export is ONNX\n  end it in .onnx", flags.out);
    }
    const Graph graph = load_model(flags.model);
    const ExportResult result =
        at_place(flags.model, [&] { return export_model(graph, encoding, flags.out); });
    print_result(flags.json ? export_json(flags.out, result) : export_text(flags.out, result));
}

void infer(const Flags& flags) {
    const bool reference = at_place("--engine", [&] {
                               return choose(flags.engine, {"opencl", "reference"});
                           }) == 1;
    const Graph graph = load_model(flags.model);
    if (flags.inputs.size() != graph.inputs.size() ||
        flags.outputs.size() != graph.outputs.size()) {
        throw InputError("{}: the model takes {} --input and {} --output, and got {} and {}",
                         flags.model, graph.inputs.size(), graph.outputs.size(),
                         flags.inputs.size(), flags.outputs.size());
    }
    for (const std::string& output : flags.outputs) {
        refuse_to_overwrite(output, flags.model);
        for (const std::string& input : flags.inputs) refuse_to_overwrite(output, input);
        if (std::ranges::count(flags.outputs, output) > 1)
            throw InputError("{}: it is given for two outputs\n  give each a file of its own",
                             output);
    }
    std::vector<Tensor> inputs;
    for (const std::string& path : flags.inputs) inputs.push_back(read_npy(path));
    const std::vector<Tensor> outputs =
        at_place(fmt::format("{} on {}", flags.model, fmt::join(flags.inputs, ", ")), [&] {
            infer_shapes(graph, shapes_of(inputs));
            return reference ? run_reference(graph, inputs)
                             : Session(*open_device(flags), graph).run(inputs);
        });
    std::vector<TableRow> rows;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        write_npy(flags.outputs[i], outputs[i]);
        rows.push_back({graph.outputs[i], format_shape(outputs[i].shape), flags.outputs[i]});
    }
    print_result(flags.json ? infer_json(graph.outputs, flags.outputs, shapes_of(outputs))
                            : format_table(rows, "lll"));
}

void eval(const Flags& flags) {
    const Graph graph = load_model(flags.model);
    const Config config = load_config(flags.config, flags.overrides);
    const Dataset test = load_data_for(graph, config, Split::test);
    if (const auto warning = normalization_warning(graph, config))
        print_message("warning: " + *warning);
    const double fraction =
        at_place(flags.model, [&] { return accuracy(*open_device(flags), graph, test); });
    print_result(flags.json ? eval_json(fraction, test.size())
                            : fmt::format("accuracy {} on {} test samples\n",
                                          format_percent(fraction, 2), format_count(test.size())));
}

TimingRequest timing_request(const Flags& flags) {
    constexpr std::int64_t most_runs = 1'000'000;
    at_place("--board", [&] { return choose(flags.board, {"host"}); });
    if (flags.runs && (*flags.runs < 1 || *flags.runs > most_runs))
        throw InputError("--runs is {}, and must be from 1 to {}", *flags.runs, most_runs);
    if (flags.budget_ms && (!std::isfinite(*flags.budget_ms) || *flags.budget_ms <= 0)) {
        throw InputError("--budget-ms is {}, and must be a number above 0", *flags.budget_ms);
    }
    TimingRequest request{.runs = flags.runs, .budget_ms = flags.budget_ms};
    for (const std::string& text : flags.shapes)
        request.shapes.push_back(at_place("--shape", [&] { return parse_shape(text); }));
    return request;
}

void time(const Flags& flags) {
    const TimingRequest request = timing_request(flags);
    const Graph graph = load_model(flags.model);
    const BoardResult board = at_place(flags.model, [&] {
        const std::vector<TestCase> cases = test_cases(graph, request);
        return time_on_host(*open_device(flags), graph, cases, request);
    });
    print_result(flags.json ? time_json(board) : time_text(board));
    fail_if_any(board.failures);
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
        case Command::devices:
            return devices(flags);
    }
}

}  // namespace espalier
