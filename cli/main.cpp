// Runs one command, and turns each kind of error into a message and an exit status.

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "base/status.h"
#include "boards/runner/driver_crash.h"
#include "cli/flags/commands.h"
#include "cli/progress.h"
#include "cli/text/console.h"
#include "runtime/open_engine.h"
#include "trainer/ranks/calls.h"
#include "trainer/ranks/mpi.h"

namespace espalier {
namespace {

int fail(const Failure& failure, bool json) {
    print_message(failure.status == Status::interrupted ? failure.message
                                                        : "error: " + failure.message);
    try {
        if (json && !result_printed()) print_result(json_of(failure));
    } catch (const StorageError& error) {
        print_message(fmt::format("error: {}", error.what()));
    }
    return static_cast<int>(failure.status);
}

std::string crash_json(const std::string& message) {
    return json_of(Failure{Status::unavailable, message});
}

std::optional<Failure> run_command_line(int argc, const char* const* argv) try {
    CommandLine line;
    // In the order of --help.
    for (const auto add :
         {add_compress, add_run, add_inspect, add_export, add_infer, add_eval, add_sensitivity,
          add_tune, add_time, add_pack, add_selftest, add_devices, add_boards, add_convert})
        add(line);
    Progress progress;
    return line.run(argc, argv, progress);
} catch (const LoneFailure& lone) {
    world().others_wait = false;
    return lone.failure;
} catch (const std::exception&) {
    return current_failure();
}

/// Says why, and parts from any other ranks. Those that are still at work would wait for ever.
int end_with(std::optional<Failure> failure, bool json) {
    Ranks& ranks = world();
    if (failure && !ranks.leads()) failure->message = ranks.name() + ": " + failure->message;
    const int status = failure ? fail(*failure, json) : 0;
    if (ranks.others_wait) {
        call_all(ranks, Call::done);
    } else if (failure && ranks.several()) {
        end_all_ranks(failure->status);
    }
    leave_ranks();
    return status;
}

int exit_status_of(int argc, const char* const* argv) {
    // Known before parsing, so that a mistake in the other flags is reported as JSON too.
    const bool json = std::find(argv, argv + argc, std::string_view("--json")) != argv + argc;
    explain_compiler_crashes(json ? crash_json : nullptr);
    return end_with(run_command_line(argc, argv), json);
}

}  // namespace
}  // namespace espalier

int main(int argc, char** argv) {
    espalier::handle_signals();
    std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, no child's status can be had.
    espalier::prepare_engines();
    return espalier::exit_status_of(argc, argv);
}
