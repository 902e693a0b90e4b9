#include "boards/transport/remote.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace espalier {
namespace {

RemoteResult through_ssh(const std::string& host, const std::string& script, double timeout_s,
                         std::string_view input, Observer& observer) {
    constexpr int own_failure = 255;
    ProcessResult result =
        run_process({"sh", "-c", R"(eval "exec ${ESPALIER_SSH:-ssh}" '"$@"')", "ssh", "-T",
                     "-oBatchMode=yes", "-oConnectTimeout=15", "-oServerAliveInterval=5",
                     "-oServerAliveCountMax=3", "--", host, "exec sh -c " + shell_quote(script)},
                    timeout_s, input, !input.empty(), observer);
    const bool is_cut = !result.timed_out && result.status == own_failure;
    return {std::move(result), is_cut};
}

/// adb has no sign of life, and its own failures have a status that a script may have. So the
/// script sends a byte every few seconds, and another as it ends. It also outlives the hang-up that
/// adb's daemon sends when a connection is lost, so that it can clean up.
RemoteResult through_adb(const std::string& serial, const std::string& script, double timeout_s,
                         std::string_view input, Observer& observer) {
    constexpr char alive = '\026';
    constexpr char ended = '\004';
    constexpr double silence_s = 15;
    // A shell that has only just been forked may miss any other signal than 9.
    const std::string signals = fmt::format(
        R"(trap '' HUP; while sleep 5 2>/dev/null; do echo {} >&2; done </dev/null >/dev/null & )"
        R"(beat=$!; trap 'status=$?; kill -9 $beat 2>/dev/null; echo {} >&2; )"
        R"(trap "" TERM; kill -TERM -$$; exit $status' EXIT; )",
        alive, ended);
    ProcessResult result = run_process({"sh", "-c", R"(eval "exec ${ESPALIER_ADB:-adb}" '"$@"')",
                                        "adb", "-s", serial, "shell", "-T", signals + script},
                                       timeout_s, input, !input.empty(), observer, silence_s);
    std::erase(result.err, alive);
    const bool has_ended = std::erase(result.err, ended) > 0;
    if (result.fell_silent) result.err += fmt::format("\nno answer for {:g} s", silence_s);
    const bool is_cut = result.fell_silent || (!result.timed_out && !has_ended);
    return {std::move(result), is_cut};
}

}  // namespace

void check_host_name(std::string_view host) {
    // ssh may put it into a command of the user's config.
    const auto is_plain = [](unsigned char byte) {
        return std::isalnum(byte) != 0 ||
               std::string_view(".-_@:/[]%").find(static_cast<char>(byte)) !=
                   std::string_view::npos;
    };
    if (host.empty() || host.starts_with('-') || !std::ranges::all_of(host, is_plain))
        throw InputError(
            "'{}' is not a host\n  write NAME, USER@NAME or ssh://USER@NAME:PORT; or for adb, a "
            "serial that `adb devices` lists",
            host);
}

RemoteResult run_remotely(Transport transport, const std::string& host, const std::string& script,
                          double timeout_s, std::string_view input, Observer& observer) {
    return (transport == Transport::adb ? through_adb : through_ssh)(host, script, timeout_s, input,
                                                                     observer);
}

std::string login_command(Transport transport, const std::string& host) {
    return transport == Transport::adb ? fmt::format("adb -s {} shell", host) : "ssh " + host;
}

}  // namespace espalier
