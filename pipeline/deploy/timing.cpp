#include "pipeline/deploy/timing.h"

#include <algorithm>

#include "base/error.h"
#include "base/files.h"
#include "boards/transport/vendor.h"
#include "boards/tuning_store.h"
#include "graph/summary.h"
#include "pipeline/config/text.h"
#include "pipeline/deploy/board_export.h"
#include "pipeline/deploy/open_device.h"

namespace espalier {
namespace {

/// Any step may be the last, and only one in every few seconds is passed on.
Notify steps_to(Observer& observer) {
    return [&observer, tell = now_and_then([&observer](const std::string& text) {
                           observer.note(text);
                       })](const std::string& text) {
        observer.throw_if_stopped();
        tell(text);
    };
}

Measurement measure_vendor(const Candidate& model, const Target& target, RunCount count,
                           Observer& observer) {
    Measurement measured{.engine = EngineKind::command, .model = model_identity(model.graph())};
    for (const std::vector<Shape>& inputs : model.shapes()) {
        const BoardFile file = export_for(target.profile, model.file(), model.graph(), inputs);
        measured.model_bytes = std::max<std::uint64_t>(measured.model_bytes, file.bytes.size());
        if (!target.profile.timing.command.empty())
            time_by_command(target, file.bytes, file.extension, inputs[0], count, observer,
                            measured);
    }
    return measured;
}

/// The reference interpreter could take minutes over a size that the device then refuses.
void check_room(const Candidate& model, Engine& engine) {
    Session session(engine, model.graph());
    for (const std::vector<Shape>& inputs : model.shapes()) session.reserve(inputs);
}

/// Whether the reference takes about a second or more.
bool is_long_work(const Graph& graph, const std::vector<Shape>& inputs) {
    constexpr std::int64_t most_quick_macs = 5'000'000'000;
    std::int64_t macs = 0;
    for (const LayerSummary& layer : summarize(graph, inputs)) macs += layer.macs / inputs[0][0];
    return macs > most_quick_macs;
}

Measurements measure_own(Candidate& model, Candidate* dense, const Target& target, Engine* engine,
                         const MeasureOptions& options, Observer& observer) {
    if (!runs_in_process(target.profile)) {
        const Board board(target, observer);
        const Pack& pack = model.pack(observer);
        const Pack* other = dense != nullptr ? &dense->pack(observer) : nullptr;
        if (is_long_work(model.graph(), model.shapes()[0]))
            observer.note(fmt::format("board '{}' is to check and time it", target.profile.name));
        return board.measure(pack, options, other);
    }
    if (target.profile.engine == EngineKind::reference) {
        return {check_without_device(model.pack(observer), "the reference engine was asked for",
                                     steps_to(observer))};
    }
    const std::shared_ptr<Engine> timed = engine_to_time(target.profile.engine_choice(), engine);
    check_room(model, *timed);
    const Pack& pack = model.pack(observer);
    std::optional<Pack> dense_pack;
    if (dense != nullptr) dense_pack = dense->pack(observer);
    return measure_on(*timed, pack, options, std::move(dense_pack), steps_to(observer));
}

void check_model(const Measurement& measured, const Candidate& model) {
    if (measured.model != model_identity(model.graph()))
        throw InputError("it is the timing of another model\n  pack this one, and run it again");
    for (const std::vector<Shape>& inputs : model.shapes()) {
        if (std::ranges::count(measured.shapes, inputs[0], &ShapeResult::shape) == 0)
            throw InputError(
                "it has no timing at {}\n  give the --shape that the pack was made with",
                format_shape(inputs[0]));
    }
}

void check_origin(const Measurement& measured, const Profile& profile) {
    const auto is_its = [&](Architecture architecture) {
        return architecture_names.of(architecture) == measured.architecture;
    };
    if (!profile.architectures.empty() && std::ranges::none_of(profile.architectures, is_its))
        throw InputError("it is from {}, which board '{}' is not\n  leave out --board",
                         measured.architecture, profile.name);
    const EngineChoice choice = profile.engine_choice();
    if (measured.device && choice.engine && measured.engine != choice.engine) {
        throw InputError(
            "it timed the engine {}, and {} is asked for\n  give the runner that as --engine",
            engine_names.of(measured.engine), engine_names.of(*choice.engine));
    }
    if (measured.device && choice.threads > 0 && measured.device->compute_units != choice.threads) {
        throw InputError(
            "it timed {} threads, and {} are asked for\n  give the runner that as --threads",
            measured.device->compute_units, choice.threads);
    }
    if (measured.device && !choice.device.empty() && !matches(*measured.device, choice.device)) {
        throw InputError(
            "it timed {}, and the device asked for is '{}'\n  give the runner that as --device",
            measured.device->name, choice.device);
    }
}

}  // namespace

std::vector<std::vector<Shape>> shapes_to_time(const Graph& graph,
                                               const std::vector<Shape>& shapes) {
    if (shapes.empty()) {
        try {
            return {native_input_shapes(graph)};
        } catch (const InputError& error) {
            throw InputError("{}\n  give a size to time, with --shape or a config's timing.shapes",
                             error.what());
        }
    }
    const auto inputs = std::ssize(graph.inputs);
    if (std::ssize(shapes) % inputs != 0) {
        throw InputError(
            "the model has {} inputs, and the number of shapes is {}\n"
            "  give one for each input, in the model's order, and then again for each further size",
            inputs, shapes.size());
    }
    std::vector<std::vector<Shape>> sets;
    for (auto first = shapes.begin(); first != shapes.end(); first += inputs) {
        at_place(fmt::format("shape {}", format_shape(*first)),
                 [&] { infer_shapes(graph, sets.emplace_back(first, first + inputs)); });
    }
    return sets;
}

bool needs_host(const Profile& profile) {
    return profile.is_remote() && (profile.vendor.empty() || !profile.timing.command.empty());
}

void check_host(const Target& target) {
    const Profile& profile = target.profile;
    if (target.host.empty()) {
        if (!needs_host(profile)) return;
        throw InputError(
            "board '{}' has no host, so nothing would run on it\n  add --host NAME, with a name "
            "that `{}` takes\n  if this machine is the board{}, add --host {}",
            profile.name, login_command(profile.transport, "NAME"),
            profile.vendor.empty() ? "" : ", or the command reaches it from here", this_machine);
    }
    check_host_name(target.host);
    if (!profile.is_remote())
        throw InputError(
            "board '{}' is on this machine, and takes no host\n  for one that ssh reaches, use the "
            "board `linux`",
            profile.name);
}

void check_limits(const Profile& profile) {
    if (profile.vendor.empty()) return;
    if (profile.limits.budget_at(0) && profile.timing.command.empty()) {
        throw InputError(
            "board '{}' runs {}, which Espalier cannot time, so it refuses a budget\n"
            "  give a command that prints milliseconds: timing.command, or to `time` --command",
            profile.name, profile.vendor);
    }
    if (profile.limits.memory_bytes)
        throw InputError(
            "board '{}' runs {}, whose memory Espalier cannot measure\n  remove the limit on "
            "memory",
            profile.name, profile.vendor);
}

void add_remembered_tuning(LoadedModel& model) {
    for (const TunedKernel& tuned : remembered_tuning(model_identity(model.graph)))
        record_kernel(model.tuning, tuned);
}

Candidate::Candidate(ModelFile file, LoadedModel model, const std::vector<Shape>& shapes)
    : file_(std::move(file)),
      pack_{std::move(model.graph), std::move(model.tests), std::move(model.tuning),
            stored_bytes(file_)} {
    if (!shapes.empty()) pack_.tests.clear();
    for (const TestCase& test : pack_.tests) shapes_.push_back(shapes_of(test.inputs));
    if (shapes_.empty()) shapes_ = shapes_to_time(graph(), shapes);
}

Candidate::Candidate(Graph graph, const std::vector<Shape>& shapes)
    : pack_{std::move(graph)}, shapes_(shapes_to_time(pack_.graph, shapes)) {}

const Pack& Candidate::pack(Observer& observer) {
    while (pack_.tests.size() < shapes_.size()) {
        const std::vector<Shape>& inputs = shapes_[pack_.tests.size()];
        if (!file_.path.empty() && is_long_work(graph(), inputs))
            observer.note(
                fmt::format("working out the right outputs at {}", format_shape(inputs[0])));
        pack_.tests.push_back(make_test_case(graph(), inputs, steps_to(observer)));
    }
    return pack_;
}

Measurement measure_candidate(Candidate& model, const Target& target, Engine* engine,
                              const MeasureOptions& options, Observer& observer) {
    if (!target.profile.vendor.empty())
        return measure_vendor(model, target, options.count, observer);
    if (options.tune) check_can_remember_tuning();
    Measurement measured = measure_own(model, nullptr, target, engine, options, observer).model;
    if (!model.file().path.empty()) remember_tuning(measured.model, measured.tuning);
    return measured;
}

Measurements measure_against_dense(Candidate& model, Candidate& dense, const Target& target,
                                   Engine* engine, RunCount count, Observer& observer) {
    if (!target.profile.vendor.empty()) return {measure_vendor(model, target, count, observer)};
    try {
        return measure_own(model, &dense, target, engine, {count}, observer);
    } catch (const InputError& error) {
        // If one does not fit even by itself, that is thrown here.
        Measurements apart{measure_candidate(model, target, engine, {count}, observer),
                           measure_candidate(dense, target, engine,
                                             {.count = count, .skip_zeros = false}, observer)};
        const std::string_view cause = error.what();
        apart.model.warnings.push_back(fmt::format(
            "the dense model was timed afterwards, and not in turns, so other work on the board "
            "may skew the speed-up\n  together they failed with: {}",
            cause.substr(0, cause.find('\n'))));
        return apart;
    }
}

Measurement read_measurement(const std::filesystem::path& file, const Profile& profile,
                             const Candidate* model) {
    constexpr std::uint64_t most_bytes = 100'000'000;
    std::string text = read_file(file, most_bytes);
    // The runner prints ASCII, to which PowerShell's UTF-16 only adds zeros.
    std::erase(text, '\0');
    return at_place(file.string(), [&] {
        if (ends_unfinished(text))
            throw DeviceError(
                "{}: the runner's last run did not finish\n  look at the end of the log, and run "
                "it again",
                file.string());
        RunnerReport report = find_report(text).value_or(RunnerReport{});
        if (report.failure && report.failure->status == Status::unavailable)
            throw DeviceError("{}: the runner failed: {}", file.string(), report.failure->message);
        if (report.failure) throw InputError("the runner failed: {}", report.failure->message);
        if (!report.measurement)
            throw InputError(
                "it holds no timing by the runner\n  save what `espalier-runner time PACK` prints");
        check_origin(*report.measurement, profile);
        if (model != nullptr) {
            check_model(*report.measurement, *model);
            report.measurement->model_bytes = stored_bytes(model->file());
        }
        remember_tuning(report.measurement->model, report.measurement->tuning);
        return std::move(*report.measurement);
    });
}

}  // namespace espalier
