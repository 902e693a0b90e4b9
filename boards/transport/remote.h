// Runs a shell script on another machine, through ssh or adb.
#pragma once

#include "boards/profile.h"
#include "boards/transport/process.h"

namespace espalier {

/// In place of a host: the user says that the board is this machine, or that a command which runs
/// here reaches it.
inline constexpr std::string_view this_machine = "this-machine";

/// Throws InputError unless ssh or adb would take `host` for one.
void check_host_name(std::string_view host);

struct RemoteResult {
    ProcessResult script;
    /// The connection was never made, or was lost.
    bool is_cut = false;
};

/// The script's shell leads a process group, and its stdin is as `run_process` has it: it ends
/// after `input` if there is any. It never prompts, and it gives up on a silent line within 20
/// seconds.
RemoteResult run_remotely(Transport transport, const std::string& host, const std::string& script,
                          double timeout_s, std::string_view input, Observer& observer);

/// What a user types to run a command there: "ssh NAME", or "adb -s SERIAL shell".
std::string login_command(Transport transport, const std::string& host);

}  // namespace espalier
