#include "boards/transport/vendor.h"

#include "base/error.h"
#include "boards/transport/printed_times.h"

namespace espalier {

void time_by_command(const Target& target, std::string_view model, std::string_view extension,
                     const Shape& shape, RunCount count, Observer& observer,
                     Measurement& measured) {
    const Shell shell(target.profile, target.host, observer);
    if (shell.remote() && !target.profile.architectures.empty()) shell.architecture();
    std::vector variables{"ESPALIER_MODEL=" + shell.place(model, extension).path,
                          "ESPALIER_SHAPE=" + format_shape(shape)};
    if (count.runs) variables.push_back(fmt::format("ESPALIER_RUNS={}", *count.runs));
    const ProcessResult result =
        shell.run("timing.command", {"sh", "-c", target.profile.timing.command}, variables);
    if (result.status != 0)
        throw DeviceError("{}: timing.command ended with status {}{}", shell.label(), result.status,
                          quote_tail(result.out + result.err));
    PrintedTimes times;
    try {
        times = read_printed_times(result.out);
    } catch (const InputError& error) {
        throw DeviceError("{}: timing.command: {}", shell.label(), error.what());
    }
    if (times.ms.empty()) {
        throw DeviceError(
            "{}: timing.command printed no time{}\n  it must print each run's milliseconds on a "
            "line of their own",
            shell.label(), quote_tail(result.out));
    }
    measured.shapes.push_back({shape, {.latency = latency_of(times.ms)}});
    if (times.passed_over.empty()) return;
    measured.warnings.push_back(fmt::format(
        "at {}, {} of timing.command's lines had a number and did not count as a run; the first "
        "is{}\n  print such lines with >&2",
        format_shape(shape), times.passed_over.size(), quote_tail(times.passed_over[0])));
}

}  // namespace espalier
