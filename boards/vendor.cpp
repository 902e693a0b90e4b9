#include "boards/vendor.h"

#include <charconv>
#include <cmath>
#include <sstream>

#include "base/error.h"

namespace espalier {

std::vector<double> printed_milliseconds(std::string_view text) {
    std::vector<double> samples;
    std::istringstream lines{std::string(text)};
    for (std::string line; std::getline(lines >> std::ws, line);) {
        double ms = 0;
        const char* end = line.data() + line.size();
        std::string unit(std::from_chars(line.data(), end, ms).ptr, end);
        std::erase_if(unit, [](unsigned char byte) { return std::isspace(byte) != 0; });
        if (ms > 0 && std::isfinite(ms) && (unit.empty() || lower_case(unit) == "ms"))
            samples.push_back(ms);
    }
    return samples;
}

ShapeResult time_by_command(const Target& target, std::string_view model,
                            std::string_view extension, const Shape& shape, RunCount count,
                            const Notify& notify) {
    const Shell shell(target.profile, target.host, notify);
    if (!target.host.empty() && !target.profile.architectures.empty()) shell.architecture();
    std::vector variables{"ESPALIER_MODEL=" + shell.place(model, extension).path,
                          "ESPALIER_SHAPE=" + format_shape(shape)};
    if (count.runs) variables.push_back(fmt::format("ESPALIER_RUNS={}", *count.runs));
    const ProcessResult result =
        shell.run("timing.command", {"sh", "-c", target.profile.timing.command}, variables);
    if (result.status != 0)
        throw DeviceError("{}: timing.command ended with status {}{}", shell.label(), result.status,
                          quote_tail(result.out + result.err));
    const std::vector<double> samples = printed_milliseconds(result.out);
    if (samples.empty()) {
        throw DeviceError(
            "{}: timing.command printed no time{}\n  it must print each run's milliseconds on a "
            "line of their own",
            shell.label(), quote_tail(result.out));
    }
    return {shape, {.latency = latency_of(samples)}};
}

}  // namespace espalier
