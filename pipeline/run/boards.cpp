#include "pipeline/run/boards.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "boards/tuning_store.h"
#include "boards/verdict/fit.h"
#include "pipeline/config/profile.h"
#include "pipeline/deploy/board_export.h"
#include "pipeline/deploy/calibration.h"
#include "pipeline/deploy/open_device.h"
#include "pipeline/deploy/timing.h"
#include "pipeline/search/trials.h"

namespace espalier {
namespace {

std::string what_pays(const Profile& profile) {
    std::vector<std::string> names;
    std::ranges::transform(profile.patterns.pay, std::back_inserter(names), name_of);
    return names.empty() ? "" : fmt::format("\n  what pays there: {}", fmt::join(names, ", "));
}

void weigh_patterns_on(RunPlan& plan, const Profile& profile) {
    for (std::size_t i = 0; i < plan.stages.size(); ++i) {
        if (!plan.stages[i].pruning) continue;
        const Pattern& pattern = plan.stages[i].pruning->settings.pattern;
        Payoff payoff = payoff_of(profile, pattern);
        const bool in_integers = plan.config.exported.quantizes() && profile.vendor.empty() &&
                                 pattern != Pattern::filters;
        if (in_integers && pattern.inputs % 4 == 0) {
            payoff = payoff_in_int8(profile, pattern);
        } else if (in_integers && payoff == Payoff::pays) {
            plan.warnings.push_back(about_pruning(
                plan, i,
                fmt::format(
                    "prunes with pattern {}, which gains little in int8 on the CPU of board '{}'\n"
                    "  integer kernels skip blocks of four inputs: for speed, use pattern 1x4",
                    name_of(pattern), profile.name)));
        }
        if (payoff == Payoff::pays) continue;
        const bool known = payoff == Payoff::does_not_pay;
        plan.warnings.push_back(about_pruning(
            plan, i,
            fmt::format("prunes with pattern {}, which {} on board '{}'{}", name_of(pattern),
                        known ? "will not make the model faster" : "is not known to pay",
                        profile.name, known ? what_pays(profile) : "")));
    }
}

/// A profile's name is the user's text, and must not lead out of the run's folder.
std::filesystem::path file_for_board(const std::filesystem::path& model, std::string name,
                                     std::string_view extension) {
    std::ranges::replace(name, '/', '_');
    return model.parent_path() / fmt::format("{}.{}{}", model.stem().string(), name, extension);
}

}  // namespace

std::vector<BoardChoice> boards_of(const Config& config) {
    std::vector<BoardChoice> boards = config.boards;
    if (const auto stage = config.budget_stage(); stage && budget_board(config) == boards.size()) {
        const std::string& named = config.stages[*stage].sparsity->budget->board;
        boards.push_back({named.empty() ? "host" : named});
    }
    return boards;
}

std::size_t budget_board(const Config& config) {
    const auto stage = config.budget_stage();
    const std::string named = stage ? config.stages[*stage].sparsity->budget->board : "";
    return named.empty() ? 0
                         : std::ranges::find(config.boards, named, &BoardChoice::board) -
                               config.boards.begin();
}

Target target_for(const BoardChoice& choice, const Config& config, const std::string& host) {
    Profile profile = at_place(config.places.boards, [&] { return load_profile(choice.board); });
    profile.limits = config.timing.limits.before(profile.limits);
    if (config.timing.command && !profile.vendor.empty())
        profile.timing.command = *config.timing.command;
    return {profile, choice.host.value_or(profile.is_remote() ? host : "")};
}

void plan_boards(RunPlan& plan, const std::string& host, Purpose purpose) {
    const TimingSettings& timing = plan.config.timing;
    bool host_used = false;
    bool command_used = false;
    for (const BoardChoice& choice : boards_of(plan.config)) {
        const Target& target = plan.boards.emplace_back(target_for(choice, plan.config, host));
        const Profile& profile = target.profile;
        host_used = host_used || (!choice.host && profile.is_remote());
        command_used = command_used || !profile.vendor.empty();
        if (profile.transport == Transport::qemu && profile.limits.budget_ms) {
            plan.warnings.push_back(fmt::format(
                "{}: board '{}' is emulated, and will fail the budget\n"
                "  for a budget on some boards only, put it in their profiles' `limits`",
                plan.config.places.timing, profile.name));
        }
        if (purpose == Purpose::forecast && target.host.empty() && needs_host(profile))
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
    if (const auto stage = plan.config.budget_stage()) {
        plan.budget = {*stage, budget_board(plan.config)};
        Profile& profile = plan.boards[plan.budget->board].profile;
        const Budget& budget = *plan.config.stages[*stage].sparsity->budget;
        if (budget.ms > 0) profile.limits.first_budget_ms = budget.ms;
        at_place(plan.config.places.sparsity[*stage], [&] {
            check_can_time_trials(profile);
            if (budget.speedup > 0 && !profile.vendor.empty()) {
                throw InputError(
                    "board '{}' runs {}, which cannot be timed in turns with the dense model\n"
                    "  give a budget_ms in place of speedup",
                    profile.name, profile.vendor);
            }
        });
    }
}

std::int64_t widest_vectors(const std::vector<Target>& boards) {
    std::int64_t widest = boards.empty() ? default_vector_width : 1;
    for (const Target& target : boards) widest = std::max(widest, target.profile.vector_width);
    return widest;
}

void weigh_patterns(RunPlan& plan) {
    for (const Target& target : plan.boards) weigh_patterns_on(plan, target.profile);
}

void check_boards(const RunPlan& plan, Purpose purpose) {
    for (const Target& target : plan.boards) {
        const Profile& profile = target.profile;
        at_place(plan.config.places.boards, [&] {
            if (purpose == Purpose::run) check_host(target);
            check_limits(profile);
            const ExportSettings& exported = plan.config.exported;
            if (profile.reads.format == ModelFormat::caffe && exported.quantizes())
                throw InputError(
                    "board '{}' reads Caffe files, which hold only floats\n  remove {}",
                    profile.name,
                    plan.config.trains_in_int8() ? "the stage that quantizes" : "export.quantize");
            if (!profile.vendor.empty() && exported.in_halves())
                throw InputError(
                    "export.half is for Espalier's runtime, and board '{}' runs {}\n  remove it",
                    profile.name, profile.vendor);
            check_readable(profile, exported.quantizes()
                                        ? quantize_for_timing(plan.graph, exported.quantization)
                                        : plan.graph);
            const auto& from = plan.config.model->from;
            if (profile.reads.format == ModelFormat::caffe &&
                (!from || has_extension(*from, ".onnx")))
                throw InputError(
                    "board '{}' reads Caffe files, and this model does not come from one",
                    profile.name);
            if (profile.reads.format == ModelFormat::caffe &&
                std::ranges::any_of(plan.config.stages, &StageSettings::removes_filters))
                throw InputError(
                    "board '{}' gets a copy of the .caffemodel, whose shapes cannot change\n  use "
                    "a pattern other than filters",
                    profile.name);
        });
    }
}

void try_boards(const RunPlan& plan, Engine* engine, Observer& observer) {
    for (const Target& target : plan.boards) {
        if (runs_in_process(target.profile)) {
            const auto timed = engine_to_time(target.profile.engine_choice(), engine);
            Session session(*timed, plan.graph);
            for (const std::vector<Shape>& shapes :
                 shapes_to_time(plan.graph, plan.config.timing.shapes)) {
                at_place(
                    fmt::format("{}: shape {}", plan.config.places.timing, format_shape(shapes[0])),
                    [&] { session.prepare(shapes); });
            }
        } else if (target.profile.vendor.empty()) {
            try {
                Board(target, observer).try_device();
            } catch (const NoOpenCl& error) {
                if (target.profile.limits.budget_at(0)) throw;
                observer.warn(error.what());
            }
        } else if (!target.host.empty()) {
            const Shell shell(target.profile, target.host, observer);
            shell.run("the login", {"true"});
            if (shell.remote() && needs_host(target.profile) &&
                !target.profile.architectures.empty())
                shell.architecture();
        }
    }
}

void time_boards(const RunPlan& plan, Engine* engine, const Graph& exported, const Graph& dense,
                 RunReport& report, Observer& observer) {
    if (plan.boards.empty()) return;
    const TimingSettings& timing = plan.config.timing;
    Candidate model({report.model},
                    {.graph = exported, .tuning = remembered_tuning(model_identity(exported))},
                    timing.shapes);
    std::optional<Candidate> other;
    if (report.dense && dense != exported) other.emplace(dense, timing.shapes);
    for (const Target& target : plan.boards) {
        const auto verdict = [&](Measurement measured, const Profile& judged_as) {
            BoardResult board = judge(std::move(measured), {judged_as, target.host});
            for (const std::string& failure : board.failures())
                report.failures.push_back(
                    fmt::format("board '{}'{}: {}", board.label(),
                                board.measured.skips_zeros ? "" : ", on dense kernels", failure));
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
        const RunCount count{timing.runs, timing.seconds};

        const Measurements measured =
            report.dense
                ? measure_against_dense(model, other ? *other : model, target, engine, count,
                                        observer)
                : Measurements{measure_candidate(model, target, engine, {count}, observer)};
        const BoardResult& board = report.boards.emplace_back(verdict(measured.model, profile));
        for (const std::string& warning : board.warnings)
            observer.warn(fmt::format("board '{}': {}", board.label(), warning));
        profile.limits = {};
        if (!report.dense || !measured.dense) continue;
        BoardResult other_board = verdict(*measured.dense, profile);
        if (other_board.measured.has_layer_times())
            report.dense->boards.push_back(std::move(other_board));
    }
}

}  // namespace espalier
