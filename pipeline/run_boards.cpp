#include "pipeline/run_boards.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "boards/fit.h"
#include "boards/tuning_store.h"
#include "pipeline/board_export.h"
#include "pipeline/config/profile.h"
#include "pipeline/timing.h"

namespace espalier {
namespace {

std::string what_pays(const Profile& profile) {
    const std::vector<std::string>& paying = profile.patterns.pay;
    if (paying.empty()) return {};
    const bool offered = std::ranges::find_first_of(paying, pattern_names.words) != paying.end();
    return fmt::format("\n  what pays there: {}{}", fmt::join(paying, ", "),
                       offered ? "" : "; Espalier does not prune in such a pattern");
}

void weigh_patterns(RunPlan& plan, const Profile& profile) {
    for (std::size_t i = 0; i < plan.stages.size(); ++i) {
        if (!plan.stages[i].pruning) continue;
        const std::string_view pattern = pattern_names.of(plan.stages[i].pruning->settings.pattern);
        const Payoff payoff = payoff_of(profile, pattern);
        if (payoff == Payoff::pays) continue;
        const bool known = payoff == Payoff::does_not_pay;
        plan.warnings.push_back(about_pruning(
            plan, i,
            fmt::format("prunes with pattern {}, which {} on board '{}'{}", pattern,
                        known ? "will not make the model faster" : "is not known to pay",
                        profile.name, known ? what_pays(profile) : "")));
    }
}

Notify notes_to(RunObserver& observer) {
    return [&](const std::string& text) { observer.note(text); };
}

/// A profile's name is the user's text, and must not lead out of the run's folder.
std::filesystem::path file_for_board(const std::filesystem::path& model, std::string name,
                                     std::string_view extension) {
    std::ranges::replace(name, '/', '_');
    return model.parent_path() / fmt::format("{}.{}{}", model.stem().string(), name, extension);
}

}  // namespace

void plan_boards(RunPlan& plan, const std::string& host, Purpose purpose) {
    const TimingSettings& timing = plan.config.timing;
    bool host_used = false;
    bool command_used = false;
    for (const BoardChoice& choice : plan.config.boards) {
        Target& target = plan.boards.emplace_back(
            Target{at_place(plan.config.places.boards, [&] { return load_profile(choice.board); }),
                   choice.host.value_or("")});
        Profile& profile = target.profile;
        if (!choice.host && profile.transport == Transport::ssh) {
            target.host = host;
            host_used = true;
        }
        profile.limits = timing.limits.before(profile.limits);
        if (timing.command && !profile.vendor.empty()) {
            profile.timing.command = *timing.command;
            command_used = true;
        }
        weigh_patterns(plan, profile);
        if (profile.transport == Transport::qemu && profile.limits.budget_ms) {
            plan.warnings.push_back(fmt::format(
                "{}: board '{}' is emulated, and will fail the budget\n"
                "  for a budget on some boards only, put it in their profiles' `limits`",
                plan.config.places.timing, profile.name));
        }
        if (purpose == Purpose::forecast && target.host.empty() &&
            profile.transport == Transport::ssh && profile.vendor.empty())
            plan.notes.push_back(fmt::format(
                "board '{}' has no host; the run itself will need --host", profile.name));
    }
    if (!host.empty() && !host_used)
        throw InputError(
            "--host is given, and none of the config's boards needs one\n  add a board: --set "
            "boards=[linux]");
    if (timing.command && !command_used) {
        throw InputError(
            "{}: timing.command is for a vendor's runtime, and no board has one\n  `espalier "
            "boards` lists them",
            plan.config.places.timing);
    }
}

void check_boards(const RunPlan& plan, Purpose purpose) {
    for (const Target& target : plan.boards) {
        const Profile& profile = target.profile;
        at_place(plan.config.places.boards, [&] {
            if (purpose == Purpose::run) check_host(target);
            check_limits(profile);
            check_readable(profile, plan.graph);
            const auto& from = plan.config.model->from;
            if (profile.reads.format == ModelFormat::caffe &&
                (!from || has_extension(*from, ".onnx")))
                throw InputError(
                    "board '{}' reads Caffe files, and this model does not come from one",
                    profile.name);
        });
    }
}

void try_boards(const RunPlan& plan, Device* device, RunObserver& observer) {
    for (const Target& target : plan.boards) {
        if (runs_in_process(target.profile)) {
            Session session(*device, plan.graph);
            for (const std::vector<Shape>& shapes :
                 shapes_to_time(plan.graph, plan.config.timing.shapes)) {
                at_place(
                    fmt::format("{}: shape {}", plan.config.places.timing, format_shape(shapes[0])),
                    [&] { session.prepare(shapes); });
            }
        } else if (target.profile.vendor.empty()) {
            try {
                Board(target, notes_to(observer)).try_device();
            } catch (const NoOpenCl& error) {
                if (target.profile.limits.budget_ms) throw;
                observer.warn(error.what());
            }
        } else if (!target.host.empty()) {
            Shell(target.profile, target.host, notes_to(observer)).run("the login", {"true"});
        }
    }
}

void time_boards(const RunPlan& plan, Device* device, const Graph& exported, RunReport& report,
                 RunObserver& observer) {
    if (plan.boards.empty()) return;
    const TimingSettings& timing = plan.config.timing;
    Candidate model({report.model},
                    {.graph = exported, .tuning = remembered_tuning(model_identity(exported))},
                    timing.shapes);
    for (const Target& target : plan.boards) {
        const auto time = [&](const Profile& judged_as, bool skip_zeros) {
            const MeasureOptions options{.count = {timing.runs, timing.seconds},
                                         .skip_zeros = skip_zeros};
            BoardResult board =
                judge(measure_candidate(model, target, device, options, notes_to(observer)),
                      {judged_as, target.host});
            for (const std::string& failure : board.failures())
                report.failures.push_back(fmt::format("board '{}'{}: {}", board.label(),
                                                      skip_zeros ? "" : ", on dense kernels",
                                                      failure));
            return board;
        };
        Profile profile = target.profile;
        if (!profile.vendor.empty()) {
            const BoardFile file = export_for(profile, model.file(), exported, model.shapes()[0]);
            const std::filesystem::path path =
                file_for_board(report.model, profile.name, file.extension);
            write_file(path, file.bytes);
            observer.note(fmt::format("{} is for board '{}'", path.string(), profile.name));
        }
        const BoardResult& board = report.boards.emplace_back(time(profile, true));
        for (const std::string& warning : board.warnings)
            observer.warn(fmt::format("board '{}': {}", board.label(), warning));
        profile.limits = {};
        if (report.dense && board.measured.engine == Engine::opencl)
            report.dense->boards.push_back(time(profile, false));
    }
}

}  // namespace espalier
