// `espalier time`.

#include "base/files.h"
#include "pipeline/commands/on_boards.h"
#include "pipeline/commands/output_files.h"
#include "pipeline/deploy/open_device.h"
#include "pipeline/deploy/timing.h"
#include "pipeline/report/board_json.h"
#include "pipeline/report/junit.h"

namespace espalier {
namespace {

void check_time_request(const TimeRequest& request) {
    const BoardRequest& board = request.board;
    const Given runs{"--runs", request.runs.has_value()};
    const Given seconds{"--seconds", request.seconds.has_value()};
    check_excludes(runs, {seconds});
    check_excludes({"--from", request.from.has_value()},
                   {{"--host", !board.host.empty()},
                    runs,
                    seconds,
                    {"--tune", request.tune},
                    {"--command", request.command.has_value()},
                    {"--runner", board.runner.has_value()},
                    {"--toolchain", board.toolchain.has_value()},
                    {"--timeout", board.timeout_s.has_value()}});
    if (request.tolerance_percent && !request.baseline)
        throw InputError("--tolerance requires --baseline");
    if (request.runs && (*request.runs < 1 || *request.runs > most_runs))
        throw InputError("--runs is {}, and must be from 1 to {}", *request.runs, most_runs);
    check_positive("--budget-ms", request.budget_ms, 1e12);
    check_positive("--tolerance", request.tolerance_percent, 1e4);
    check_seconds("--seconds", request.seconds);
    if (request.tune_seconds && !request.tune) throw InputError("--tune-seconds requires --tune");
    check_seconds("--tune-seconds", request.tune_seconds);
    check_board_request(board);
}

void check_time_outputs(const TimeRequest& request) {
    for (const auto& output : {request.trace, request.junit}) {
        for (const auto& input : {std::optional(request.model.path), request.from, request.baseline,
                                  request.board.name}) {
            if (output && input) refuse_to_overwrite(*output, *input);
        }
    }
    if (request.trace) check_output_file(*request.trace, FileKind::trace);
    if (request.junit) check_output_file(*request.junit, FileKind::junit);
}

/// With the request's limits and command in its profile.
Target target_of(const TimeRequest& request) {
    Profile profile = profile_of(request.board, request.from.has_value());
    const auto bytes = [](const char* flag, const std::optional<std::string>& text) {
        return text ? std::optional(at_place(flag, [&] { return parse_bytes(*text); }))
                    : std::nullopt;
    };
    profile.limits = Limits{request.budget_ms, bytes("--max-memory", request.max_memory),
                            bytes("--max-file-size", request.max_file_size)}
                         .before(profile.limits);
    if (request.command) {
        if (profile.vendor.empty()) {
            throw InputError(
                "--command is for a vendor's runtime, and board '{}' runs Espalier's\n  `espalier "
                "boards` lists them",
                profile.name);
        }
        profile.timing.command = *request.command;
    }
    if (request.from) refuse_vendor(profile);
    return {profile, request.board.host};
}

Candidate candidate_of(const TimeRequest& request, Observer& observer) {
    const std::vector<Shape> shapes = parse_shapes(request.shapes);
    const ModelFile file = file_to_run(request.model);
    LoadedModel loaded = announced(load_model_for(file, shapes), file, observer);
    if (loaded.tests.empty()) add_remembered_tuning(loaded);
    for (const auto& output : {request.trace, request.junit}) {
        if (output) refuse_to_overwrite_model(*output, file);
    }
    return at_place(request.model.path, [&] { return Candidate(file, std::move(loaded), shapes); });
}

Measurement measurement_from_file(const TimeRequest& request, const Profile& profile,
                                  Observer& observer) {
    if (request.model.path.empty()) {
        if (!request.shapes.empty()) throw InputError("with --from, --shape needs MODEL");
        return read_measurement(*request.from, profile, nullptr);
    }
    const Candidate model = candidate_of(request, observer);
    return read_measurement(*request.from, profile, &model);
}

Measurement measurement_on_board(const TimeRequest& request, const Target& target,
                                 const std::optional<Baseline>& baseline, Observer& observer) {
    if (request.model.path.empty())
        throw InputError("MODEL is required, or --from\n  see `espalier time --help`");
    check_host(target);
    const Profile& profile = target.profile;
    check_limits(profile);
    if (!profile.vendor.empty() && profile.timing.command.empty()) {
        throw InputError(
            "board '{}' runs {}, which Espalier cannot time\n  give a --command that prints "
            "milliseconds; `espalier inspect --board` needs none",
            profile.name, profile.vendor);
    }
    if (!profile.vendor.empty() &&
        (request.tune || request.trace || request.seconds || request.model.half)) {
        throw InputError(
            "--half, --tune, --trace and --seconds are for Espalier's runtime, and board '{}' runs "
            "{}",
            profile.name, profile.vendor);
    }
    Candidate model = candidate_of(request, observer);
    for (const std::vector<Shape>& inputs : model.shapes()) {
        if (baseline) baseline->at(inputs[0]);
    }
    const auto device = runs_in_process(profile) && profile.engine != EngineKind::reference
                            ? open_for_inference(profile.engine_choice(), observer)
                            : nullptr;
    return at_place(request.model.path, [&] {
        return measure_candidate(
            model, target, device.get(),
            {.count = {request.runs, request.seconds},
             .tune = request.tune,
             .tune_seconds = request.tune_seconds.value_or(default_tuning_seconds)},
            observer);
    });
}

BoardResult verdict_of(const TimeRequest& request, Observer& observer) {
    const Target target = target_of(request);
    std::optional<Baseline> baseline;
    if (request.baseline) {
        baseline = read_baseline(*request.baseline, target.profile.name);
        if (request.tolerance_percent) baseline->tolerance = *request.tolerance_percent / 100;
    }
    return judge(request.from ? measurement_from_file(request, target.profile, observer)
                              : measurement_on_board(request, target, baseline, observer),
                 target, baseline);
}

}  // namespace

TimeOutcome time_command(const TimeRequest& request, CommandObserver& observer) {
    check_time_request(request);
    check_time_outputs(request);
    TimeOutcome outcome;
    BoardResult& board = outcome.board;
    with_errors_in_junit(request.junit, request.board.name,
                         [&] { board = verdict_of(request, observer); });
    if (request.tune && board.measured.device && board.measured.tuning.empty())
        observer.note("there was nothing to tune: no layer has zeros that a kernel could skip");
    warn_of(board.warnings, observer);
    outcome.failure = failure_of([&] {
        if (request.trace) write_file(*request.trace, trace_json(board));
        if (request.junit) {
            write_file(
                *request.junit,
                junit_xml(fmt::format("{} ({})", board.label(), board.device), board.checks));
        }
        fail_if_any(board.failures());
    });
    return outcome;
}

std::string json_of(const TimeOutcome& outcome) {
    return json_text(board_object(outcome.board));
}

}  // namespace espalier
