// The commands that work with a board.
#include "base/error.h"
#include "base/files.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/flag_values.h"
#include "cli/text/boards.h"
#include "pipeline/commands/output_files.h"
#include "pipeline/config/profile.h"
#include "pipeline/deploy/timing.h"
#include "pipeline/report/json.h"
#include "pipeline/report/junit.h"

namespace espalier {
namespace {

void notify(const std::string& text) {
    print_message(text);
}

/// For the commands that need Espalier's own runtime.
Target opencl_target_of(const Flags& flags) {
    const Profile profile = profile_of(flags);
    if (!profile.vendor.empty()) {
        throw InputError(
            "board '{}' runs {}, and not Espalier's kernels\n  `espalier export --board` writes "
            "its file",
            profile.name, profile.vendor);
    }
    return {profile, flags.host};
}

/// A CI server would otherwise find no file, or an old one that passed. Until the model has been
/// read the name might be one of its files, so only an .xml is written.
template <class Work>
auto with_errors_in_junit(const Flags& flags, Work work) {
    const auto record = [&](std::string_view message) {
        if (flags.junit && has_extension(*flags.junit, ".xml"))
            write_file(*flags.junit, junit_error_xml(flags.board.value_or("espalier"), message));
    };
    record("it was stopped before its end");
    try {
        return work();
    } catch (const Error& error) {
        record(error.what());
        throw;
    }
}

void check_output_files(const Flags& flags) {
    for (const auto& output : {flags.trace, flags.junit}) {
        for (const auto& input :
             {std::optional(flags.model), flags.from, flags.baseline, flags.board}) {
            if (output && input) refuse_to_overwrite(*output, *input);
        }
    }
    if (flags.trace) check_output_file(*flags.trace, FileKind::trace);
    if (flags.junit) check_output_file(*flags.junit, FileKind::junit);
}

Candidate candidate_of(const Flags& flags) {
    const std::vector<Shape> shapes = parse_shapes(flags.shapes);
    LoadedModel loaded = load_and_warn(model_file(flags), shapes);
    if (loaded.tests.empty()) add_remembered_tuning(loaded);
    for (const auto& output : {flags.trace, flags.junit}) {
        if (output) refuse_to_overwrite_model(*output, flags);
    }
    return at_place(flags.model,
                    [&] { return Candidate(model_file(flags), std::move(loaded), shapes); });
}

Measurement measurement_from_file(const Flags& flags, const Profile& profile) {
    if (flags.model.empty() && !flags.shapes.empty())
        throw InputError("with --from, --shape needs MODEL");
    const std::optional<Candidate> model =
        flags.model.empty() ? std::nullopt : std::optional(candidate_of(flags));
    return read_measurement(*flags.from, profile, model ? &*model : nullptr);
}

Measurement measurement_on_board(const Flags& flags, const Target& target,
                                 const std::optional<Baseline>& baseline) {
    if (flags.model.empty())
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
    if (!profile.vendor.empty() && (flags.tune || flags.trace || flags.seconds))
        throw InputError(
            "--tune, --trace and --seconds are for Espalier's runtime, and board '{}' runs {}",
            profile.name, profile.vendor);
    Candidate model = candidate_of(flags);
    for (const std::vector<Shape>& inputs : model.shapes()) {
        if (baseline) baseline->at(inputs[0]);
    }
    const auto device = runs_in_process(profile) ? open_device(profile.opencl.device) : nullptr;
    return at_place(flags.model, [&] {
        return measure_candidate(model, target, device.get(),
                                 {{flags.runs, flags.seconds}, flags.tune}, notify);
    });
}

BoardResult verdict_of(const Flags& flags) {
    const Target target =
        flags.from ? opencl_target_of(flags) : Target{profile_of(flags), flags.host};
    std::optional<Baseline> baseline;
    if (flags.baseline) {
        baseline = read_baseline(*flags.baseline, target.profile.name);
        if (flags.tolerance_percent) baseline->tolerance = *flags.tolerance_percent / 100;
    }
    return judge(flags.from ? measurement_from_file(flags, target.profile)
                            : measurement_on_board(flags, target, baseline),
                 target, baseline);
}

}  // namespace

void time_command(const Flags& flags) {
    check_output_files(flags);
    const BoardResult board = with_errors_in_junit(flags, [&] { return verdict_of(flags); });
    if (flags.tune && board.measured.device && board.measured.tuning.empty())
        notify("there was nothing to tune: no layer has zeros that a kernel could skip");
    warn_of(board.warnings);
    print_result(flags.json ? time_json(board) : time_text(board));
    if (flags.trace) write_file(*flags.trace, trace_json(board));
    if (flags.junit)
        write_file(*flags.junit,
                   junit_xml(fmt::format("{} ({})", board.label(), board.device), board.checks));
    fail_if_any(board.failures());
}

void pack_command(const Flags& flags) {
    if (!has_extension(flags.out, ".pack"))
        throw InputError("{}: a pack's name ends in .pack", flags.out);
    const ModelFile file = model_file(flags);
    refuse_fillers(file);
    const std::vector<Shape> shapes = parse_shapes(flags.shapes);
    LoadedModel loaded = load_and_warn(file, shapes);
    refuse_to_overwrite_model(flags.out, flags);
    check_output_file(flags.out, FileKind::pack);
    add_remembered_tuning(loaded);
    at_place(flags.model, [&] {
        Candidate model(file, std::move(loaded), shapes);
        const Pack& pack = model.pack(notify);
        const std::string bytes = serialize_pack(pack);
        if (parse_pack(bytes).graph.nodes != model.graph().nodes)
            throw CheckFailure("the pack reads back as another model; nothing was written");
        write_file(flags.out, bytes);
        print_result(flags.json ? pack_json(flags.out, pack, bytes.size())
                                : pack_text(flags.out, pack, bytes.size()));
    });
}

void selftest_command(const Flags& flags) {
    const Target target = opencl_target_of(flags);
    check_host(target);
    check_output_files(flags);
    const Profile& profile = target.profile;
    const Selftest selftest = with_errors_in_junit(flags, [&] {
        if (profile.transport != Transport::qemu)
            notify(
                "the first self-test on a device compiles every kernel, and takes a minute or "
                "more");
        return runs_in_process(profile) ? run_selftest(profile.opencl.device)
                                        : Board(target, notify).selftest();
    });
    print_result(flags.json ? selftest_json(profile.name, selftest)
                            : selftest_text(profile.name, selftest));
    if (flags.junit) write_file(*flags.junit, junit_xml(profile.name, selftest.checks()));
    selftest.throw_if_failed();
}

void devices_command(const Flags& flags) {
    const Target target = opencl_target_of(flags);
    check_host(target);
    const std::vector<DeviceInfo> all =
        runs_in_process(target.profile) ? list_devices() : Board(target, notify).devices();
    int chosen = -1;
    try {
        chosen = choose_device(all, target.profile.opencl.device).index;
    } catch (const DeviceError&) {
        warn_of({fmt::format("none is the profile's device, '{}'", target.profile.opencl.device)});
    }
    print_result(flags.json ? devices_json(all, chosen) : devices_text(all, chosen));
}

void boards_command(const Flags& flags) {
    if (flags.board) {
        const Profile profile = load_profile(*flags.board);
        return print_result(flags.json ? boards_json({profile})
                                       : printable(profile_text(*flags.board)));
    }
    std::vector<Profile> profiles;
    for (const ShippedProfile& shipped : shipped_profiles())
        profiles.push_back(load_profile(std::string(shipped.name)));
    print_result(flags.json ? boards_json(profiles) : boards_text(profiles));
}

}  // namespace espalier
