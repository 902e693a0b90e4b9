// The commands that read or write a config.
#include "cli/commands.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "cli/flag_values.h"
#include "cli/progress.h"
#include "cli/text/results.h"
#include "cli/text/speed.h"
#include "pipeline/commands/output_files.h"
#include "pipeline/convert/convert.h"
#include "pipeline/model/evaluation.h"
#include "pipeline/model/model_classes.h"
#include "pipeline/report/json.h"
#include "pipeline/report/score_text.h"
#include "pipeline/run/boards.h"
#include "pipeline/run/folder.h"

namespace espalier {
namespace {

/// That of the flags, or else the one that the config's budget is for, or else its first.
Target board_to_time(const Flags& flags, const Config& config) {
    const std::vector<BoardChoice> boards = boards_of(config);
    Target target{profile_of(flags), flags.host};
    if (!flags.board && !boards.empty())
        target = target_for(boards[budget_board(config)], config, flags.host);
    if (config.timing.command) target.profile.timing.command = *config.timing.command;
    if (!flags.host.empty()) target.host = flags.host;
    check_host(target);
    check_can_time_trials(target.profile);
    return target;
}

/// A forecast is of use on a machine that cannot train.
std::optional<RunEstimate> estimate_if_possible(const RunPlan& plan, const std::string& device) {
    if (!trains(plan)) return std::nullopt;
    try {
        return estimate_run(plan, *open_device(device));
    } catch (const NoOpenCl&) {
        print_message("note: there is no OpenCL device, so time and memory are not estimated");
        return std::nullopt;
    }
}

void dry_run(const RunPlan& plan, const Flags& flags) {
    const std::optional<RunEstimate> estimate = estimate_if_possible(plan, flags.device);
    print_result(flags.json
                     ? forecast_json(plan, estimate)
                     : forecast_text(plan) + (estimate ? estimate_text(plan, *estimate) : ""));
    fail_if_any(check_targets(plan));
}

}  // namespace

void run_command(const Flags& flags) {
    const Purpose purpose = flags.dry_run ? Purpose::forecast : Purpose::run;
    RunPlan plan = plan_run(load_config(flags.config, flags.overrides), flags.host, purpose);
    for (const std::string& note : plan.notes) print_message("note: " + note);
    warn_of(plan.warnings);
    check_boards(plan, purpose);
    if (flags.dry_run) return dry_run(plan, flags);
    Progress progress;
    const auto warn = [&](const std::string& text) {
        progress.warn(plan.warnings.emplace_back(text));
    };
    std::ranges::for_each(check_targets(plan), warn);
    const auto folder = choose_run_folder(
        flags.out.empty() ? std::nullopt : std::optional<std::filesystem::path>(flags.out),
        plan.as_written(), flags.resume);
    if (flags.resume && flags.out.empty() && !std::filesystem::exists(folder)) {
        warn("no run under runs/ has this config and these --set flags, so a new one starts");
    }
    const std::unique_ptr<Device> device = needs_device(plan) ? open_device(flags.device) : nullptr;
    const RunReport report =
        execute_run(plan, device.get(), folder, {flags.resume, flags.profile}, progress);
    print_result(flags.json ? run_json(report) : profiles_text(report) + run_text(report));
    const auto has_profile = [](const StageReport& stage) { return !stage.profile.empty(); };
    if (flags.profile && std::ranges::none_of(report.stages, has_profile))
        print_message("note: no stage trained this time, so there is no profile");
    fail_if_any(report.failures);
}

void tune_command(const Flags& flags) {
    std::optional<RunPlan> plan;
    if (!flags.config.empty()) {
        plan = plan_run(load_config(flags.config, flags.overrides), {}, Purpose::forecast);
        if (!trains(*plan)) {
            throw InputError(
                "{}: no stage trains, so it has nothing to tune\n  for inference, use `espalier "
                "time --tune`",
                flags.config);
        }
    } else if (!flags.overrides.empty()) {
        throw InputError("--set changes a config, and none is given\n  see `espalier tune --help`");
    }
    const TuningReport report =
        tune_training(*open_device(flags.device), plan ? &*plan : nullptr, flags.minutes,
                      [](const std::string& text) { print_message(text); });
    print_result(flags.json ? tuning_json(report) : tuning_text(report));
    if (!plan) print_message("note: give a config to choose the kernels for its layers too");
}

void eval_command(const Flags& flags) {
    const Config config = load_config(flags.config, flags.overrides);
    const ModelFile file = completed_by(config, model_file(flags));
    refuse_fillers(file);
    const EvaluationPlan plan = plan_evaluation(file, config);
    warn_of(plan.warnings);
    const Scores scores = at_place(flags.model, [&] {
        return assess(*open_device(flags.device), plan.graph, plan.test, plan.followed()).scores;
    });
    print_result(flags.json ? eval_json(scores, plan.test.size())
                            : eval_text(scores, plan.test.size()));
    if (const auto warning = chance_warning(plan.graph, scores)) warn_of({*warning});
    if (const std::string note = fidelity_note(scores); !note.empty()) print_message(note);
}

void sensitivity_command(const Flags& flags) {
    const Config config = load_config(flags.config, flags.overrides);
    SensitivityRequest request{.sparsities = flags.sparsities,
                               .samples = flags.samples,
                               .board = board_to_time(flags, config)};
    if (flags.pattern)
        request.pattern = at_place("--pattern", [&] { return parse_pattern(*flags.pattern); });
    const ModelFile file = completed_by(config, model_file(flags));
    refuse_fillers(file);
    const EvaluationPlan plan = plan_evaluation(file, config, Reference::itself);
    warn_of(plan.warnings);
    const Sensitivity result = at_place(flags.model, [&] {
        return measure_sensitivity(plan, config, request, *open_device(flags.device),
                                   [](const std::string& text) { print_message(text); });
    });
    print_result(flags.json ? sensitivity_json(result) : sensitivity_text(result));
}

void convert_command(const Flags& flags) {
    for (const auto& input : {std::optional(flags.solver), flags.net, flags.weights}) {
        if (input) refuse_to_overwrite(flags.out, *input);
    }
    check_output_file(flags.out, FileKind::config);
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

}  // namespace espalier
