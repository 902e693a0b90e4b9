#include "cli/text/speed.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.h"
#include "cli/text/printable.h"
#include "cli/text/table.h"

namespace espalier {
namespace {

std::string rough_time(double seconds) {
    if (seconds < 100) return fmt::format("{:.0f} s", std::max(1.0, seconds));
    if (seconds < 6000) return fmt::format("{:.0f} min", seconds / 60);
    if (seconds < 48 * 3600) return fmt::format("{:.1f} h", seconds / 3600);
    return fmt::format("{:.0f} days", seconds / 86400);
}

std::string passes_text(const StepProfile& profile, double total_ms) {
    std::map<std::string, double> parts;
    for (const PassTime& time : profile) {
        const bool of_a_layer = time.pass == Pass::forward || time.pass == Pass::backward;
        parts[fmt::format("{}{}",
                          time.macs > 0 ? "products, "
                          : of_a_layer  ? "other layers, "
                                        : "",
                          pass_names.of(time.pass))] += time.ms;
    }
    std::vector<std::pair<std::string, double>> sorted(parts.begin(), parts.end());
    std::ranges::sort(sorted, std::greater{}, &std::pair<std::string, double>::second);
    std::vector<TableRow> rows{{"part", "ms", "share"}};
    for (const auto& [part, ms] : sorted)
        rows.push_back({part, format_ms(ms), format_percent(ms / total_ms)});
    return format_table(rows, "lrr", "  ");
}

std::string slowest_text(StepProfile profile, double total_ms) {
    constexpr std::size_t most_listed = 15;
    std::ranges::sort(profile, std::greater{}, &PassTime::ms);
    std::vector<TableRow> rows{{"ms", "share", "GFLOP/s", "kernel", "pass", "layer"}};
    double rest_ms = total_ms;
    for (const PassTime& time : std::span(profile).first(std::min(most_listed, profile.size()))) {
        rows.push_back({format_ms(time.ms), format_percent(time.ms / total_ms),
                        time.macs > 0
                            ? fmt::format("{:.0f}", 2e-6 * static_cast<double>(time.macs) / time.ms)
                            : "",
                        time.kernel, std::string(pass_names.of(time.pass)), time.layer});
        rest_ms -= time.ms;
    }
    if (profile.size() > most_listed) {
        rows.push_back({format_ms(rest_ms), format_percent(rest_ms / total_ms), "",
                        fmt::format("{} others, in report.json", profile.size() - most_listed)});
    }
    return format_table(rows, "rrrlll", "  ");
}

}  // namespace

std::string estimate_text(const DryRun& run) {
    if (!run.estimate) return "";
    const RunEstimate& estimate = *run.estimate;
    std::vector<TableRow> rows{{"stage", "time", "device memory"}};
    const auto add = [&](const std::string& name, const StageEstimate& stage) {
        if (stage.bytes > 0)
            rows.push_back({name, rough_time(stage.seconds), format_bytes(stage.bytes)});
    };
    for (std::size_t i = 0; i < run.stages.size(); ++i)
        add(run.stages[i].settings.name, estimate.stages[i]);
    if (rows.size() > 2) add("all", estimate.whole);
    return printable(fmt::format("\nan estimate of training on {}, which has {}\n", estimate.device,
                                 format_bytes(estimate.device_bytes))) +
           format_table(rows, "lrr", "  ") +
           (estimate.whole.disk_bytes > 0
                ? fmt::format("refitting needs {} of disk while it runs\n",
                              format_bytes(estimate.whole.disk_bytes))
                : "") +
           "the times are for the machine as busy as it is now, and leave out compiling\n";
}

std::string profiles_text(const RunReport& report) {
    std::string text;
    for (const StageReport& stage : report.stages) {
        if (stage.profile.empty()) continue;
        double total_ms = 0;
        for (const PassTime& time : stage.profile) total_ms += time.ms;
        text += printable(fmt::format(
                    "\nstage '{}', as it ended: a batch and an update take {} ms in kernels\n\n",
                    stage.name, format_ms(total_ms))) +
                passes_text(stage.profile, total_ms) + '\n' + slowest_text(stage.profile, total_ms);
    }
    if (text.empty()) return text;
    return text + "\nproducts are convolutions and linear layers; GFLOP/s counts their zeros too\n";
}

}  // namespace espalier
