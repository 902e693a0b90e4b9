// The command line, parsed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace espalier {

/// A field that the command has no flag for keeps its default.
struct Flags {
    void (*command)(const Flags&) = nullptr;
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
    bool profile = false;
    std::optional<double> minutes;
    bool force = false;
    bool all_layers = false;
    bool keep_size = false;
    bool tune = false;
    std::optional<std::string> trace;
    std::optional<std::string> encoding;
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    std::string engine = "opencl";
    std::optional<std::string> board;
    std::string host;
    std::optional<std::string> runner;
    std::optional<std::string> toolchain;
    std::optional<double> timeout_s;
    std::optional<std::string> timing_command;
    std::optional<std::string> from;
    std::optional<std::string> baseline;
    std::optional<double> tolerance_percent;
    std::optional<std::string> junit;
    std::optional<std::string> max_memory;
    std::optional<std::string> max_file_size;
    std::optional<double> seconds;
    std::vector<std::string> shapes;
    std::optional<std::int64_t> runs;
    std::optional<double> budget_ms;
    std::optional<std::string> pattern;
    std::vector<double> sparsities;
    std::int64_t samples = 2000;
};

/// Returns nothing after printing --help or --version. Throws InputError.
std::optional<Flags> parse_flags(int argc, const char* const* argv);

}  // namespace espalier
