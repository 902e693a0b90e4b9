// Runs one command, and turns each kind of error into a message and an exit status.

#include <algorithm>
#include <csignal>

#include "base/error.h"
#include "base/status.h"
#include "boards/runner/driver_crash.h"
#include "cli/console.h"
#include "cli/flags.h"
#include "cli/progress.h"
#include "pipeline/report/json.h"

namespace espalier {
namespace {

int fail(int status, std::string_view message, bool json) {
    print_message(status == 130 ? message : fmt::format("error: {}", message));
    try {
        if (json && !result_printed()) print_result(error_json(message, status));
    } catch (const StorageError& error) {
        print_message(fmt::format("error: {}", error.what()));
    }
    return status;
}

std::string crash_json(const std::string& message) {
    return error_json(message, static_cast<int>(Status::unavailable));
}

int exit_status_of(int argc, const char* const* argv) {
    // Known before parsing, so that a mistake in the other flags is reported as JSON too.
    const bool json = std::find(argv, argv + argc, std::string_view("--json")) != argv + argc;
    explain_compiler_crashes(json ? crash_json : nullptr);
    try {
        if (const std::optional<Flags> flags = parse_flags(argc, argv)) flags->command(*flags);
        return 0;
    } catch (const std::exception&) {
        const auto [status, message] = current_failure();
        return fail(static_cast<int>(status), message, json);
    }
}

}  // namespace
}  // namespace espalier

int main(int argc, char** argv) {
    espalier::handle_signals();
    std::signal(SIGCHLD, SIG_DFL);  // If it is ignored, no child's status can be had.
    espalier::pin_pocl_threads();
    return espalier::exit_status_of(argc, argv);
}
