// The outcomes of the commands on boards.

#include <fmt/format.h>
#include <algorithm>

#include "base/files.h"
#include "cli/text/outcomes.h"
#include "cli/text/printable.h"
#include "cli/text/table.h"

namespace espalier {
namespace {

std::string layer_times_text(const Timing& timing) {
    std::vector<TableRow> rows{{"layer", "kernel", "ms", "zeros", "GFLOP/s"}};
    for (const LayerTime& layer : timing.layers) {
        TableRow& row = rows.emplace_back(TableRow{layer.name, layer.kernel, format_ms(layer.ms)});
        if (layer.zeros) {
            row.insert(row.end(),
                       {format_percent(*layer.zeros), fmt::format("{:.0f}", layer.gflops())});
        }
        std::vector<std::string> notes;
        if (!layer.fused.empty())
            notes.push_back(fmt::format("with {}", fmt::join(layer.fused, ", ")));
        if (layer.tuned) notes.emplace_back("tuned");
        if (!layer.dense_because.empty()) notes.push_back("dense: " + layer.dense_because);
        if (layer.floats_because) notes.push_back("in floats: " + *layer.floats_because);
        if (notes.empty()) continue;
        row.resize(rows[0].size());
        row.push_back(fmt::format("{}", fmt::join(notes, "; ")));
    }
    return format_table(rows, "llrrrl", "  ");
}

std::string sensors_text(const Sensors& before, const Sensors& after) {
    std::vector<std::string> parts;
    const auto add = [&](const char* name, std::optional<double> Sensors::*reading,
                         const char* unit) {
        if (before.*reading && after.*reading)
            parts.push_back(fmt::format("{} {:.0f} to {:.0f} {}", name, *(before.*reading),
                                        *(after.*reading), unit));
    };
    add("temperature", &Sensors::celsius, "C");
    add("CPU", &Sensors::cpu_mhz, "MHz");
    add("GPU", &Sensors::gpu_mhz, "MHz");
    return parts.empty() ? "" : fmt::format("  {}\n", fmt::join(parts, ", "));
}

std::string shape_text(const ShapeResult& result, EngineKind engine) {
    const Timing& timing = result.timing;
    const Latency& latency = timing.latency;
    std::string text = format_shape(result.shape) + '\n';
    const bool by_layers = has_kernels(engine) && latency.runs > 0;
    if (by_layers) text += layer_times_text(timing);
    if (latency.runs > 0) {
        text += fmt::format(
            "  p50 {:.3f} ms, p95 {:.3f}, p99 {:.3f}, max {:.3f} over {} run{}; drift {:+.0f}%\n",
            latency.p50_ms, latency.p95_ms, latency.p99_ms, latency.max_ms, latency.runs,
            latency.runs == 1 ? "" : "s", 100 * latency.drift);
    }
    if (by_layers) {
        text += fmt::format(
            "  first run {:.1f} ms, of which {:.1f} compiling; activations take {}\n",
            timing.first_ms, timing.compile_ms, format_bytes(timing.memory.arena_bytes));
    }
    text += sensors_text(result.before, result.after);
    return engine == EngineKind::command
               ? text
               : text +
                     fmt::format("  outputs differ from the reference by {:.1e}\n", timing.error);
}

std::string what_passed(const BoardResult& board) {
    const Measurement& measured = board.measured;
    const char* outputs =
        measured.engine == EngineKind::command ? "outputs are not checked" : "outputs are right";
    if (board.limits.budget_ms)
        return fmt::format("{}, and p95 is within {} ms", outputs, *board.limits.budget_ms);
    const auto is_baseline = [](const Check& check) { return check.name.starts_with("baseline"); };
    if (std::ranges::any_of(board.checks, is_baseline))
        return fmt::format("{}, and it is no slower than the baseline", outputs);
    return fmt::format("{}; {}", outputs,
                       measured.engine != EngineKind::command && !measured.has_layer_times()
                           ? "nothing was timed"
                           : "no budget was set");
}

std::string verdict_text(const BoardResult& board) {
    const std::vector<std::string> failures = board.failures();
    return printable(fmt::format("{} on {} ({}{}): {}\n", failures.empty() ? "PASS" : "FAIL",
                                 board.label(), board.device, board.emulated ? ", emulated" : "",
                                 failures.empty() ? what_passed(board) : failures[0]));
}

}  // namespace

std::string text_of(const TimeOutcome& outcome) {
    const BoardResult& board = outcome.board;
    const Measurement& measured = board.measured;
    std::string text;
    for (const ShapeResult& result : measured.shapes)
        text += shape_text(result, measured.engine) + '\n';
    if (measured.has_layer_times()) {
        text += fmt::format("peak memory: {} on the device, and {} for the whole process\n",
                            format_bytes(measured.memory_bytes.value_or(0)),
                            format_bytes(measured.process_bytes.value_or(0)));
    }
    for (const Check& check : board.checks) {
        if (check.passed && !check.name.starts_with("outputs"))
            text += fmt::format("ok: {}\n", check.detail);
    }
    if (!measured.tuning.empty())
        text += fmt::format("kernels tuned: {}; this model's packs will hold them\n",
                            measured.tuning.size());
    return printable(text) + verdict_text(board);
}

std::string text_of(const SelftestOutcome& outcome) {
    const Selftest& selftest = outcome.selftest;
    std::map<std::string, std::pair<int, int>> counts;
    for (const SelftestResult& result : selftest.cases) {
        for (const std::string& kernel : std::set(result.kernels.begin(), result.kernels.end()))
            ++(result.failure.empty() ? counts[kernel].first : counts[kernel].second);
    }
    std::vector<TableRow> rows{{"kernel", "passed", "failed"}};
    for (const auto& [kernel, count] : counts)
        rows.push_back({kernel, std::to_string(count.first), std::to_string(count.second)});
    std::string text = counts.empty() ? "" : format_table(rows, "lrr") + '\n';
    const std::vector<std::string> failures = selftest.failures();
    for (const std::string& failure : failures) text += fmt::format("failed: {}\n", failure);
    if (selftest.sizes && selftest.sizes->passed()) text += selftest.checks().back().detail + '\n';
    const auto& device = selftest.device;
    return printable(
        text + fmt::format(
                   "{} on {} ({}): {} of {} checks passed\n", failures.empty() ? "PASS" : "FAIL",
                   outcome.board,
                   device ? fmt::format("{}; {} {}", device->name, device->platform, device->driver)
                          : "the reference engine alone; no kernel was tested",
                   selftest.checks().size() - failures.size(), selftest.checks().size()));
}

std::string text_of(const DevicesOutcome& outcome) {
    std::vector<TableRow> rows{{"", "name", "type", "units", "memory", "kernels", "driver"}};
    for (const DeviceInfo& device : outcome.devices) {
        rows.push_back(
            {fmt::format("{}{}", device.index == outcome.chosen ? "* " : "",
                         is_native(device) ? "native" : std::to_string(device.index)),
             device.name, std::string(device_type_names.of(device.type)),
             std::to_string(device.compute_units), format_bytes(device.memory_bytes),
             describe_kernels(device),
             is_native(device) ? "none" : fmt::format("{} {}", device.platform, device.driver)});
    }
    return format_table(rows, "rllrrll") +
           "* runs models unless --engine or --device says otherwise; only numbered ones train\n";
}

std::string text_of(const BoardsOutcome& outcome) {
    if (outcome.yaml) return printable(*outcome.yaml);
    std::vector<TableRow> rows{{"board", "is", "processor", "runtime", "run on hardware"}};
    for (const Profile& profile : outcome.profiles) {
        rows.push_back({profile.name, profile.description, profile.processor,
                        profile.vendor.empty() ? "Espalier" : profile.vendor,
                        profile.tested ? "yes" : "no"});
    }
    return format_table(rows, "lllll") +
           "`espalier boards NAME` prints a profile: its limits, what it reads, and which patterns "
           "pay\n";
}

}  // namespace espalier
