// The flags of the commands on boards.

#include "cli/flags/commands.h"
#include "cli/flags/shared.h"

namespace espalier {
namespace {

void add_board_access(CLI::App& flags, BoardRequest& board, bool takes_reference = true) {
    add_board(flags, board.name, "By default host, this machine");
    add_host(flags, board.host);
    add_engine(flags, board.engine, takes_reference);
    flags
        .add_option("--timeout", board.timeout_s,
                    "Give up on a board's command after this long; usually 300")
        ->type_name("SECONDS");
    flags.add_option("--runner", board.runner, "An espalier-runner that is built for the board")
        ->type_name("FILE");
    flags
        .add_option("--toolchain", board.toolchain,
                    "Build the runner with this SDK's CMake toolchain file")
        ->type_name("FILE")
        ->excludes("--runner");
}

void add_junit(CLI::App& flags, std::optional<std::string>& junit) {
    flags.add_option("--junit", junit, "Write the checks as JUnit XML")->type_name("FILE.xml");
}

}  // namespace

void add_time(CommandLine& line) {
    const auto [flags, request] =
        line.add("time", "Check a model's outputs on a board, and time it", time_command);
    add_model(flags, request.model, false);
    add_board_access(flags, request.board);
    add_test_shapes(flags, request.shapes);
    add_half(flags, request.model);
    flags
        .add_option("--runs", request.runs,
                    "Timed runs; by default as many as fit in a second, from 20 to 1000")
        ->type_name("N");
    flags
        .add_option("--seconds", request.seconds,
                    "Time each shape for this long, to see the board warm up")
        ->type_name("S")
        ->excludes("--runs");
    flags.add_flag("--tune", request.tune,
                   "Search for each layer's fastest kernel and tile, and remember them");
    flags.add_option("--tune-seconds", request.tune_seconds, "How long to search; by default 60")
        ->type_name("S")
        ->needs("--tune");
    flags
        .add_option("--command", request.command,
                    "For a vendor's runtime: prints the milliseconds of $ESPALIER_MODEL")
        ->type_name("SHELL");
    flags.add_option("--from", request.from, "Judge what espalier-runner printed, and run nothing")
        ->type_name("FILE")
        ->excludes("--host", "--runs", "--seconds", "--tune", "--command", "--runner",
                   "--toolchain", "--timeout");
    flags.add_option("--budget-ms", request.budget_ms, "Fail if the 95th percentile is over this")
        ->type_name("MS");
    flags.add_option("--max-memory", request.max_memory, "Fail if the device's buffers take more")
        ->type_name("64MB");
    flags.add_option("--max-file-size", request.max_file_size, "Fail if MODEL is larger")
        ->type_name("2MB");
    flags
        .add_option("--baseline", request.baseline, "Fail if it is slower than this earlier --json")
        ->type_name("FILE");
    flags
        .add_option("--tolerance", request.tolerance_percent,
                    "The least slowing that counts; by default 10")
        ->type_name("PERCENT")
        ->needs("--baseline");
    add_junit(flags, request.junit);
    flags.add_option("--trace", request.trace, "Write one run's layers for Perfetto")
        ->type_name("FILE.json");
}

void add_selftest(CommandLine& line) {
    const auto [flags, request] = line.add(
        "selftest", "Check every kernel against the reference, on a board", selftest_command);
    add_board_access(flags, request.board);
    add_junit(flags, request.junit);
}

void add_devices(CommandLine& line) {
    const auto [flags, request] = line.add("devices", "List a board's devices", devices_command);
    add_board_access(flags, request.board, false);
}

void add_boards(CommandLine& line) {
    const auto [flags, request] = line.add("boards", "List the boards' profiles", boards_command);
    flags.add_option("BOARD", request.board, "Print this one")->type_name("");
}

}  // namespace espalier
