// The command line, parsed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace espalier {

enum class Command { run, inspect, export_model, infer, eval, time, convert, devices };

/// A field that the command has no flag for keeps its default.
struct Flags {
    Command command = Command::run;
    bool json = false;
    std::string device;
    std::string config;
    std::vector<std::string> overrides;
    std::string model;
    std::optional<std::string> weights;
    /// The names given to --outputs.
    std::vector<std::string> cut;
    std::vector<std::string> input_shapes;
    std::string solver;
    std::optional<std::string> net;
    std::string out;
    bool dry_run = false;
    bool resume = false;
    bool force = false;
    bool all_layers = false;
    bool keep_size = false;
    bool tune = false;
    std::optional<std::string> trace;
    std::optional<std::string> encoding;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    std::string engine = "opencl";
    std::string board = "host";
    std::vector<std::string> shapes;
    std::optional<std::int64_t> runs;
    std::optional<double> budget_ms;
};

/// Returns nothing after printing --help or --version. Throws InputError.
std::optional<Flags> parse_flags(int argc, const char* const* argv);

}  // namespace espalier
