#include "boards/runner/driver_crash.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <sstream>

#include "base/error.h"
#include "base/status.h"
#include "kernels_cl/device/program.h"

namespace espalier {
namespace {

constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGILL, SIGABRT, SIGTRAP};
constexpr std::string_view name_goes_here = "PROGRAM";
constexpr std::string_view work_returned = "the work returned";

/// All that the handler needs, since it may not allocate.
struct {
    std::string message;
    std::string result;
    std::string_view program;
    void (*handler)(int) = SIG_DFL;
    std::array<struct sigaction, NSIG> earlier;
    /// A compiler may have crashed by running out of stack.
    std::array<char, 1 << 16> stack;
} for_crashes;

void write_fully(int file, std::string_view text) {
    while (!text.empty()) {
        const ssize_t count = write(file, text.data(), text.size());
        if (count < 0 && errno != EINTR) return;
        if (count > 0) text.remove_prefix(count);
    }
}

void write_with_name(int file, std::string_view text, std::string_view name) {
    const std::size_t at = text.find(name_goes_here);
    if (at == std::string_view::npos) return;
    for (const auto part : {text.substr(0, at), name, text.substr(at + name_goes_here.size())})
        write_fully(file, part);
}

void on_crash(int) {
    write_with_name(STDERR_FILENO, for_crashes.message, for_crashes.program);
    write_with_name(STDOUT_FILENO, for_crashes.result, for_crashes.program);
    _exit(static_cast<int>(Status::unavailable));
}

/// A driver's LLVM sets handlers of its own as it starts, and those pass on only some signals. So
/// ours goes over them, for as long as a build lasts.
void handle_crashes_in(std::string_view program) {
    for_crashes.program = program;
    struct sigaction ours {};
    ours.sa_handler = for_crashes.handler;
    ours.sa_flags = SA_ONSTACK;
    for (const int number : crash_signals) {
        struct sigaction* earlier = &for_crashes.earlier[number];
        sigaction(number, program.empty() ? earlier : &ours, program.empty() ? nullptr : earlier);
    }
}

[[noreturn]] void work_as_child(const std::function<void(const Notify&)>& work, int pipe_end,
                                pid_t parent) try {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    for_crashes.handler = SIG_DFL;
    const rlimit no_core_file{};
    setrlimit(RLIMIT_CORE, &no_core_file);
    const Notify send = [&](const std::string& line) { write_fully(pipe_end, line + '\n'); };
    work(send);
    send(std::string(work_returned));
    _exit(0);
} catch (...) {
    _exit(1);  // It must not go on as a second parent.
}

/// To its end, or until `observer` asks to stop.
std::string read_lines(int file, Observer& observer) {
    constexpr int patience_ms = 50;
    std::string text;
    std::array<char, 4096> chunk;
    while (!observer.stop_requested()) {
        pollfd wait{file, POLLIN};
        if (poll(&wait, 1, patience_ms) <= 0) continue;
        const ssize_t count = read(file, chunk.data(), chunk.size());
        if (count == 0 || (count < 0 && errno != EINTR)) break;
        if (count > 0) text.append(chunk.data(), count);
    }
    return text;
}

}  // namespace

void explain_compiler_crashes(std::string (*as_result)(const std::string& message)) {
    const std::string message = fmt::format(
        "the OpenCL driver crashed while compiling the kernels of {}\n  try another --device or a "
        "newer driver; `espalier selftest` shows which kernels this one can run",
        name_goes_here);
    for_crashes.message = fmt::format("error: {}\n", message);
    if (as_result != nullptr) for_crashes.result = as_result(message);
    stack_t stack{};
    sigaltstack(nullptr, &stack);
    if ((stack.ss_flags & SS_DISABLE) != 0) {
        stack = {.ss_sp = for_crashes.stack.data(), .ss_size = for_crashes.stack.size()};
        sigaltstack(&stack, nullptr);
    }
    for_crashes.handler = on_crash;
    watch_builds(handle_crashes_in);
}

ChildOutput run_in_child(const std::function<void(const Notify& send)>& work, Observer& observer) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
        throw DeviceError("cannot start a process: {}", std::strerror(errno));
    std::fflush(nullptr);
    const pid_t parent = getpid();
    const pid_t child = fork();
    if (child == 0) work_as_child(work, ends[1], parent);
    const int fork_error = errno;
    close(ends[1]);
    std::istringstream sent(read_lines(ends[0], observer));
    close(ends[0]);
    if (child < 0) throw DeviceError("cannot start a process: {}", std::strerror(fork_error));
    if (observer.stop_requested()) kill(child, SIGKILL);
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
    }

    observer.throw_if_stopped();

    ChildOutput output;
    // A line with no end was cut short.
    for (std::string line; std::getline(sent, line) && !sent.eof();) {
        if (line == work_returned) return output;
        output.lines.push_back(line);
    }
    output.crash = WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                       : fmt::format("exit status {}", WEXITSTATUS(status));
    return output;
}

}  // namespace espalier
