// espalier-runner, the program that goes to the board. Its report goes to stdout, after an error
// too.

#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <csignal>
#include <cstdio>

#include "base/error.h"
#include "boards/runner/driver_crash.h"
#include "boards/runner/report.h"
#include "graph/reference/reference.h"
#include "runtime/open_engine.h"

namespace espalier {
namespace {

constexpr const char* usage = R"(Usage:
  espalier-runner time PACK [--runs N | --seconds S] [--dense] [--against DENSE_PACK]
                            [--tune [--tune-seconds S]]
  espalier-runner selftest
  espalier-runner devices
Each takes:
  --device DEVICE      an index, a type or part of a name
  --engine NAME        native, opencl, or reference, which only checks outputs
  --threads N          for the native engine
  --timeout SECONDS    end by then, whatever the driver does

--dense runs every layer on its dense kernel. --against runs a second pack so, in turns with PACK.
It prints one line of JSON. Judge a timing on the host, with `espalier time --from FILE`.
Exit status: 0 done; 1 wrong outputs; 2 bad input; 3 no device, or its driver crashed.
)";

struct Request {
    std::vector<std::string> words;
    EngineChoice choice;
    std::string against;
    MeasureOptions options;

    bool reference() const { return choice.engine == EngineKind::reference; }
};

template <class Number>
Number parse_positive(std::string_view flag, std::string_view text, std::int64_t most = most_runs) {
    Number value{};
    const char* end = text.data() + text.size();
    if (std::from_chars(text.data(), end, value).ptr == end && value > 0 && value <= most)
        return value;
    throw InputError("{} is '{}', and must be a number above 0 and at most {}", flag, text, most);
}

Request parse_request(const std::vector<std::string>& arguments) {
    Request request;
    for (auto next = arguments.begin(); next != arguments.end();) {
        const std::string& word = *next++;
        const auto value = [&] {
            if (next == arguments.end()) throw InputError("{} needs a value", word);
            return *next++;
        };
        if (word == "--runs") {
            request.options.count.runs = parse_positive<std::int64_t>(word, value());
        } else if (word == "--seconds") {
            request.options.count.seconds = parse_positive<double>(word, value());
        } else if (word == "--tune") {
            request.options.tune = true;
        } else if (word == "--tune-seconds") {
            request.options.tune_seconds = parse_positive<double>(word, value());
        } else if (word == "--dense") {
            request.options.skip_zeros = false;
        } else if (word == "--against") {
            request.against = value();
        } else if (word == "--device") {
            request.choice.device = value();
        } else if (word == "--engine") {
            request.choice.engine = at_place(word, [&] { return parse_engine(value()); });
        } else if (word == "--threads") {
            request.choice.threads = parse_positive<int>(word, value(), most_threads);
        } else if (word == "--timeout") {
            alarm(static_cast<unsigned>(std::ceil(parse_positive<double>(word, value()))));
        } else if (word.starts_with("--")) {
            throw InputError("there is no flag {}\n  see `espalier-runner --help`", word);
        } else {
            request.words.push_back(word);
        }
    }
    return request;
}

Measurements time_pack(const Request& request) {
    const Notify notify =
        now_and_then([](const std::string& text) { std::fputs((text + '\n').c_str(), stderr); });
    Pack pack = read_pack(request.words[1]);
    if (request.reference())
        return {check_without_device(pack, "the reference engine was asked for", notify)};
    std::unique_ptr<Engine> engine;
    try {
        engine = open_engine(request.choice);
    } catch (const NoOpenCl& error) {
        return {check_without_device(pack, error.what(), notify)};
    }
    std::optional<Pack> dense;
    if (!request.against.empty()) dense = read_pack(request.against);
    return measure_on(*engine, std::move(pack), request.options, std::move(dense), notify);
}

RunnerReport answer(const Request& request) {
    const std::vector<std::string>& words = request.words;
    if (words.size() == 2 && words[0] == "time") {
        auto [model, dense] = time_pack(request);
        return {.measurement = std::move(model), .dense = std::move(dense)};
    }
    if (words == std::vector<std::string>{"devices"})
        return {.devices = every_device(request.choice.threads)};
    if (words != std::vector<std::string>{"selftest"})
        throw InputError(
            "give `time PACK`, `selftest` or `devices`\n  see `espalier-runner --help`");
    return {.selftest =
                request.reference() ? run_reference_selftest() : run_selftest(request.choice)};
}

/// Returns whether its outputs are right.
bool summarize_timing(const Measurement& measured, std::string_view prefix) {
    bool right = true;
    for (const ShapeResult& result : measured.shapes) {
        const bool close = result.timing.error <= result.timing.allowed_error();
        fmt::print(stderr, "{}{}: outputs are {}; {}\n", prefix, format_shape(result.shape),
                   close ? "right" : "WRONG",
                   measured.device ? fmt::format("p95 is {:.3f} ms", result.timing.latency.p95_ms)
                                   : "not timed");
        right = right && close;
    }
    return right;
}

/// For someone who runs it by hand.
Status summarize(const RunnerReport& report) {
    if (report.failure) {
        fmt::print(stderr, "error: {}\n", report.failure->message);
        return report.failure->status;
    }
    if (report.selftest) {
        const std::vector<std::string> failures = report.selftest->failures();
        for (const std::string& failure : failures) fmt::print(stderr, "FAIL {}\n", failure);
        fmt::print(stderr, "{} cases, {} failures\n", report.selftest->cases.size(),
                   failures.size());
        try {
            report.selftest->throw_if_failed();
        } catch (const Error&) {
            return current_failure().status;
        }
    }
    const auto& measured = report.measurement;
    if (!measured) return Status::done;
    fmt::print(stderr, "{}\n",
               measured->device ? measured->device->name : measured->no_device_because);
    const bool right = summarize_timing(*measured, "");
    const bool dense_right = !report.dense || summarize_timing(*report.dense, "dense, ");
    return right && dense_right ? Status::done : Status::check_failed;
}

int run_runner(const std::vector<std::string>& arguments) {
    const auto has = [&](const char* flag) { return std::ranges::count(arguments, flag) > 0; };
    if (has("--help") || has("-h") || has("--version")) {
        std::fputs(has("--version") ? "espalier-runner " ESPALIER_VERSION "\n" : usage, stdout);
        return 0;
    }
    fmt::print(stderr, "{}\n", started_line);
    RunnerReport report;
    try {
        report = answer(parse_request(arguments));
    } catch (const std::exception&) {
        report.failure = current_failure();
    }
    const bool written =
        std::fputs(format_report(report).c_str(), stdout) >= 0 && std::fflush(stdout) == 0;
    if (!written) report.failure = {Status::bad_input, "cannot write the report"};
    return static_cast<int>(summarize(report));
}

}  // namespace
}  // namespace espalier

int main(int argc, char** argv) try {
    std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, no child's status can be had.
    espalier::explain_compiler_crashes();
    espalier::prepare_engines();
    return espalier::run_runner({argv + 1, argv + argc});
} catch (const std::exception&) {
    return static_cast<int>(espalier::Status::bad_input);  // Even stderr cannot be written.
}
