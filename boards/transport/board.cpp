#include "boards/transport/board.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/files.h"
#include "boards/transport/find_runner.h"
#include "runtime/open_engine.h"

namespace espalier {
namespace {

std::vector<std::string> limiting_variables(const OpenClProfile& opencl) {
    std::vector<std::string> variables;
    for (const auto& [name, limit] : {std::pair{"ESPALIER_WORK_GROUP", opencl.work_group},
                                      std::pair{"ESPALIER_LOCAL_MEMORY", opencl.local_bytes},
                                      std::pair{"ESPALIER_MEMORY", opencl.memory_bytes}}) {
        if (limit) variables.push_back(fmt::format("{}={}", name, *limit));
    }
    return variables;
}

}  // namespace

bool runs_in_process(const Profile& profile) {
    return profile.transport == Transport::local && profile.vendor.empty() &&
           profile.environment.empty() && limiting_variables(profile.opencl).empty() &&
           !profile.runner && !profile.toolchain;
}

Board::Board(const Target& target, Observer& observer)
    : profile_(target.profile), shell_(profile_, target.host, observer) {
    const bool any_processor =
        (profile_.runner || profile_.toolchain) && profile_.architectures.empty();
    const Architecture architecture = profile_.transport == Transport::qemu
                                          ? profile_.architectures.at(0)
                                      : any_processor ? Architecture{}
                                                      : shell_.architecture();
    if (profile_.transport == Transport::qemu) command_ = emulator_for(architecture);
    const std::filesystem::path runner =
        find_runner(profile_, architecture, shell_.is_android(), observer);
    std::string bytes = read_file(runner);
    const Shell::Placed placed =
        shell_.remote() ? shell_.place(bytes, ".runner") : Shell::Placed{runner.string()};
    command_.push_back(placed.path);
    if (placed.was_there) spare_runner_ = std::move(bytes);
}

RunnerReport Board::ask(std::vector<std::string> request, double extra_s) const {
    constexpr double runner_lag_s = 10;
    request.insert(request.begin(), command_.begin(), command_.end());
    const EngineChoice choice = profile_.engine_choice();
    // A board that has lost its network never hears that we gave up.
    request.insert(
        request.end(),
        {"--timeout",
         fmt::format("{:f}", std::min(profile_.timing.timeout_s + extra_s + runner_lag_s, 1e6)),
         "--device", choice.device});
    if (choice.engine)
        request.insert(request.end(), {"--engine", std::string(engine_names.of(*choice.engine))});
    if (choice.threads > 0)
        request.insert(request.end(), {"--threads", std::to_string(choice.threads)});
    const auto start = [&] {
        return shell_.run("the runner", request, limiting_variables(profile_.opencl), extra_s);
    };
    ProcessResult result = start();
    if (!spare_runner_.empty() && result.err.find(started_line) == std::string::npos) {
        shell_.place(spare_runner_, ".runner", true);
        result = start();
    }
    try {
        if (std::optional<RunnerReport> report = find_report(result.out)) return std::move(*report);
    } catch (const InputError& error) {
        throw DeviceError("{}: {}", shell_.label(), error.what());
    }
    if (result.status == static_cast<int>(Status::unavailable))
        throw DeviceError("{}: the runner failed{}", shell_.label(), quote_tail(result.err));
    if (result.status > 128) {
        throw DeviceError(
            "{}: the runner ended on a signal: {}{}\n  `dmesg` there shows if memory ran out; "
            "`espalier selftest` tries the driver",
            shell_.label(), strsignal(result.status - 128), quote_tail(result.err));
    }
    throw DeviceError(
        "{}: the runner gave no report (status {}){}\n  it must be for this processor, and needs "
        "glibc 2.27 (2.36 on x86) and a folder that "
        "allows programs; "
        "for an older system, build it with --toolchain",
        shell_.label(), result.status, quote_tail(result.err));
}

template <class Part>
Part Board::part_of(const RunnerReport& report, std::optional<Part> RunnerReport::*part) const {
    if (report.*part) return *(report.*part);
    const Failure failure =
        report.failure.value_or(Failure{.message = "the runner answered another question"});
    if (failure.status == Status::bad_input)
        throw InputError("{}: {}", shell_.label(), failure.message);
    if (!failure.message.starts_with("no OpenCL") ||
        failure.message.starts_with("no OpenCL device matches"))
        throw DeviceError("{}: {}", shell_.label(), failure.message);
    const std::string& install = profile_.opencl.install;
    throw NoOpenCl("{}: {}{}", shell_.label(), failure.message,
                   install.empty() ? "" : "\n  on this board: " + install);
}

Measurements Board::measure(const Pack& pack, const MeasureOptions& options,
                            const Pack* dense) const {
    struct Sent {
        std::string bytes;
        Shell::Placed placed;
    };
    std::vector<Sent> packs;
    const auto send = [&](const Pack& one) {
        Sent& sent = packs.emplace_back(Sent{serialize_pack(one)});
        sent.placed = shell_.place(sent.bytes, ".pack");
        return sent.placed.path;
    };
    std::vector<std::string> request{"time", send(pack)};
    if (dense != nullptr) request.insert(request.end(), {"--against", send(*dense)});
    // An emulator's times are thrown away.
    const auto [runs, seconds] =
        profile_.transport == Transport::qemu ? RunCount{1} : options.count;
    if (runs) request.insert(request.end(), {"--runs", std::to_string(*runs)});
    if (seconds) request.insert(request.end(), {"--seconds", fmt::format("{}", *seconds)});
    const bool tunes = options.tune && profile_.transport != Transport::qemu;
    if (tunes) request.emplace_back("--tune");
    if (tunes && options.tune_seconds != default_tuning_seconds)
        request.insert(request.end(), {"--tune-seconds", fmt::format("{}", options.tune_seconds)});
    if (!options.skip_zeros) request.emplace_back("--dense");
    const double extra_s =
        seconds.value_or(0) * static_cast<double>(pack.tests.size() * packs.size()) +
        (tunes ? options.tune_seconds : 0);

    RunnerReport report = ask(request, extra_s);
    for (const auto& [bytes, placed] : packs) {
        if (!placed.was_there || !report.failure ||
            !report.failure->message.starts_with(placed.path))
            continue;
        shell_.place(bytes, ".pack", true);  // The board's copy has been damaged.
        report = ask(request, extra_s);
    }
    Measurement measured = part_of(report, &RunnerReport::measurement);
    if (profile_.engine == EngineKind::opencl && measured.engine != EngineKind::opencl)
        throw NoOpenCl("{}: {}", shell_.label(), measured.no_device_because);
    return {std::move(measured), report.dense};
}

Selftest Board::selftest() const {
    return part_of(ask({"selftest"}), &RunnerReport::selftest);
}

void Board::try_device() const {
    if (profile_.transport == Transport::qemu || profile_.engine == EngineKind::reference) return;
    const std::vector<DeviceInfo> all = devices();
    try {
        chosen_device(all, profile_.engine_choice());
    } catch (const NoOpenCl&) {
        const std::string& install = profile_.opencl.install;
        throw NoOpenCl(
            "{}: no OpenCL device was found{}\n  to time its cores, give it `engine: native`",
            shell_.label(), install.empty() ? "" : "\n  on this board: " + install);
    } catch (const DeviceError& error) {
        throw DeviceError("{}: {}", shell_.label(), error.what());
    }
}

std::vector<DeviceInfo> Board::devices() const {
    return part_of(ask({"devices"}), &RunnerReport::devices);
}

}  // namespace espalier
