// Runs one command, and turns each kind of error into a message and an exit status.

#include <algorithm>

#include "base/error.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/progress.h"
#include "pipeline/json.h"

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

int exit_status_of(int argc, const char* const* argv) {
    // Known before parsing, so that a mistake in the other flags is reported as JSON too.
    const bool json = std::find(argv, argv + argc, std::string_view("--json")) != argv + argc;
    try {
        if (const std::optional<Flags> flags = parse_flags(argc, argv)) run_command(*flags);
        return 0;
    } catch (const CheckFailure& error) {
        return fail(1, error.what(), json);
    } catch (const InputError& error) {
        return fail(2, error.what(), json);
    } catch (const StorageError& error) {
        return fail(2, error.what(), json);
    } catch (const DeviceError& error) {
        return fail(3, error.what(), json);
    } catch (const Interrupted& error) {
        return fail(130, error.what(), json);
    } catch (const std::bad_alloc&) {
        return fail(2, "the host is out of memory\n  use a smaller model, batch or data set", json);
    } catch (const std::exception& error) {
        return fail(
            1, fmt::format("{}\n  this is a fault in Espalier; please report it", error.what()),
            json);
    }
}

}  // namespace
}  // namespace espalier

int main(int argc, char** argv) {
    espalier::handle_signals();
    espalier::pin_pocl_threads();
    return espalier::exit_status_of(argc, argv);
}
