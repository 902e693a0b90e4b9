#include "boards/verdict/verdict.h"

#include <fmt/core.h>

#include "base/files.h"
#include "boards/transport/shell.h"
#include "runtime/pack/checked_session.h"

namespace espalier {
namespace {

std::string processor_of(const Measurement& measured, const Target& target) {
    // A baseline must be of the same threads and instruction set.
    if (measured.device && is_native(*measured.device))
        return fmt::format("{}, {}", measured.device->name, describe_kernels(*measured.device));
    if (measured.device) return measured.device->name;
    if (measured.engine == EngineKind::reference)
        return fmt::format("the reference engine on {}", measured.architecture);
    const bool here = target.host.empty() || target.host == this_machine;
    return fmt::format("{} through {}{}", target.profile.processor, target.profile.vendor,
                       measured.shapes.empty() ? ""
                       : here                  ? ", says timing.command on this machine"
                                               : ", says timing.command");
}

/// Empty if its times can be believed.
std::string_view untimed_because(const BoardResult& board) {
    if (board.emulated) return "on an emulated or simulated device";
    return board.measured.engine == EngineKind::reference ? "without OpenCL" : "";
}

Check check_outputs(const ShapeResult& result) {
    const Timing& timing = result.timing;
    const bool right = timing.error <= timing.allowed_error();
    return {
        "outputs at " + format_shape(result.shape), right,
        describe_discrepancy(result.shape, {timing.error, right ? std::nullopt : timing.error_layer,
                                            timing.allowed_error()})};
}

Check check_budget(const ShapeResult& result, const BoardResult& board, double budget_ms) {
    const std::string shape = format_shape(result.shape);
    const std::string name = "budget at " + shape;
    if (const auto reason = untimed_because(board); !reason.empty())
        return {name, false, fmt::format("at {} the budget cannot be judged {}", shape, reason)};
    const double p95_ms = result.timing.latency.p95_ms;
    const bool met = p95_ms <= budget_ms;
    return {name, met,
            fmt::format("at {} p95 is {:.3f} ms, {} the budget of {} ms", shape, p95_ms,
                        met ? "within" : "over", budget_ms)};
}

Check check_baseline(const ShapeResult& result, const BoardResult& board,
                     const Baseline& baseline) {
    const std::string shape = format_shape(result.shape);
    const std::string name = "baseline at " + shape;
    if (const auto reason = untimed_because(board); !reason.empty())
        return {name, false, fmt::format("at {} the baseline cannot be judged {}", shape, reason)};
    if (baseline.device != board.device)
        return {name, false,
                fmt::format("the baseline is from another device, {}", baseline.device)};
    const double p50_ms = result.timing.latency.p50_ms;
    const double most_ms = baseline.most_ms(result.shape);
    return {
        name, p50_ms <= most_ms,
        fmt::format("at {} p50 is {:.3f} ms; the baseline's is {:.3f}, and its noise allows {:.3f}",
                    shape, p50_ms, baseline.at(result.shape).p50_ms, most_ms)};
}

Check check_size(const char* name, std::string_view what, std::int64_t bytes, std::int64_t limit) {
    return {name, bytes <= limit,
            fmt::format("{} is {}, {} the limit of {}", what, format_bytes(bytes),
                        bytes <= limit ? "within" : "over", format_bytes(limit))};
}

std::string drift_warning(const ShapeResult& result) {
    const double drift = result.timing.latency.drift;
    std::string text =
        fmt::format("at {} the time drifted: the last runs took {:.0f}% {} than the first",
                    format_shape(result.shape), 100 * std::abs(drift), drift > 0 ? "more" : "less");
    if (result.before.celsius && result.after.celsius)
        text += fmt::format(", from {:.0f} C to {:.0f} C", *result.before.celsius,
                            *result.after.celsius);
    return text + "\n  the board may be throttling or busy; --seconds gives a longer timing";
}

}  // namespace

std::vector<std::string> BoardResult::failures() const {
    std::vector<std::string> failed;
    for (const Check& check : checks) {
        if (!check.passed) failed.push_back(check.detail);
    }
    return failed;
}

std::optional<bool> BoardResult::passed() const {
    if (!failures().empty()) return false;
    return measured.shapes.empty() ? std::nullopt : std::optional(true);
}

BoardResult judge(Measurement measurement, const Target& target,
                  const std::optional<Baseline>& baseline) {
    constexpr std::int64_t least_for_p95 = 20;
    const Profile& profile = target.profile;
    BoardResult board{.name = profile.name,
                      .host = target.host,
                      .device = processor_of(measurement, target),
                      .emulated = profile.transport == Transport::qemu ||
                                  (measurement.device && is_simulated(*measurement.device)),

                      .limits = profile.limits,
                      .measured = std::move(measurement)};
    if (profile.transport == Transport::qemu) {
        for (ShapeResult& result : board.measured.shapes) {
            const Timing& checked = result.timing;
            result = {result.shape, {.error = checked.error, .error_layer = checked.error_layer}};
        }
    }
    const Measurement& measured = board.measured;
    board.warnings = measured.warnings;
    for (const ShapeResult& result : measured.shapes) {
        if (measured.engine != EngineKind::command) board.checks.push_back(check_outputs(result));
        const auto budget_ms = board.limits.budget_at(&result - measured.shapes.data());
        if (budget_ms) board.checks.push_back(check_budget(result, board, *budget_ms));
        if (baseline) board.checks.push_back(check_baseline(result, board, *baseline));
        if (const std::int64_t runs = result.timing.latency.runs;
            budget_ms && runs > 0 && runs < least_for_p95) {
            board.warnings.push_back(fmt::format(
                "at {} p95 is just the slowest run: {} is too few runs, and it needs {}",
                format_shape(result.shape), runs, least_for_p95));
        }
        if (result.timing.latency.drifted) board.warnings.push_back(drift_warning(result));
    }
    if (board.limits.memory_bytes && measured.memory_bytes)
        board.checks.push_back(check_size("memory", "peak memory", *measured.memory_bytes,
                                          *board.limits.memory_bytes));
    if (board.limits.file_bytes)
        board.checks.push_back(check_size("file size", "the model's file",
                                          static_cast<std::int64_t>(measured.model_bytes),
                                          *board.limits.file_bytes));

    if (!measured.skips_zeros) board.warnings.emplace_back("every layer ran on its dense kernel");
    if (profile.transport == Transport::qemu) {
        board.warnings.emplace_back(
            "an emulated board checks outputs, and times nothing\n  for "
            "a time, give a real --board and its --host");
    } else if (measured.engine == EngineKind::reference) {
        board.warnings.push_back(fmt::format(
            "outputs were checked with the reference engine, and nothing was timed: {}{}",
            measured.no_device_because,
            profile.opencl.install.empty() ? "" : "\n  on this board: " + profile.opencl.install));
    }
    return board;
}

}  // namespace espalier
