#include "boards/transport/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/stopwatch.h"

namespace espalier {
namespace {

constexpr std::size_t most_output = 64 << 20;
/// For the end of stdin to reach a board, and for what runs there to be killed.
constexpr double grace_s = 2;

/// One of the child's three streams. Its input is a socket, which can be written to without
/// SIGPIPE. Its outputs are pipes, which it can open again as /dev/stdout.
class Channel {
public:
    enum Direction { to_child, from_child };

    explicit Channel(Direction direction) {
        if ((direction == to_child
                 ? socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends_.data())
                 : pipe2(ends_.data(), O_CLOEXEC)) != 0 ||
            fcntl(ours(), F_SETFL, O_NONBLOCK) != 0)
            throw DeviceError("cannot start a program: {}", std::strerror(errno));
    }
    Channel(const Channel&) = delete;
    Channel& operator=(const Channel&) = delete;
    ~Channel() {
        close_ours();
        close_theirs();
    }

    int ours() const { return ends_[0]; }
    int theirs() const { return ends_[1]; }
    void close_ours() { close_end(ends_[0]); }
    void close_theirs() { close_end(ends_[1]); }

    /// Returns whether there was anything.
    bool receive(std::string& text) {
        std::array<char, 1 << 16> chunk;
        const ssize_t count = read(ours(), chunk.data(), chunk.size());
        if (count == 0) close_ours();
        if (count <= 0) return false;
        if (text.size() > most_output) text.erase(0, most_output / 2);
        text.append(chunk.data(), count);
        return true;
    }

    void send_some(std::string_view& bytes) {
        const ssize_t count = send(ours(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (count >= 0) {
            bytes.remove_prefix(count);
        } else if (errno != EAGAIN && errno != EINTR) {
            bytes = {};
        }
    }

private:
    static void close_end(int& end) {
        if (end >= 0) close(std::exchange(end, -1));
    }

    std::array<int, 2> ends_{-1, -1};
};

/// In a process group of its own. Returns 0 or an errno. PoCL does not survive `fork`.
int spawn(std::vector<std::string> arguments, std::array<Channel, 3>& streams, pid_t& child) {
    std::vector<char*> pointers;
    pointers.reserve(arguments.size() + 1);
    for (std::string& argument : arguments) pointers.push_back(argument.data());
    pointers.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (int stream = 0; stream < 3; ++stream)
        posix_spawn_file_actions_adddup2(&actions, streams[stream].theirs(), stream);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    // A signal that we ignore or block would stay so, and could not stop what the child starts.
    sigset_t signals;
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    posix_spawnattr_setflags(
        &attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    const int code =
        posix_spawnp(&child, pointers[0], &actions, &attributes, pointers.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    for (Channel& stream : streams) stream.close_theirs();
    return code;
}

}  // namespace

ProcessResult run_process(const std::vector<std::string>& arguments, double timeout_s,
                          std::string_view input, bool close_input, Observer& observer,
                          double silence_s) {
    std::array<Channel, 3> streams{Channel(Channel::to_child), Channel(Channel::from_child),
                                   Channel(Channel::from_child)};
    auto& [in, out, err] = streams;
    pid_t child = 0;
    if (const int code = spawn(arguments, streams, child); code != 0)
        return {.status = 127, .err = fmt::format("{}: {}", arguments[0], std::strerror(code))};

    ProcessResult result;
    const Stopwatch watch;
    Stopwatch silence;
    int status = 0;
    // The end of its output cannot be waited for: an ssh that shares its connection leaves a
    // process that holds it open.
    for (pid_t ended = 0; (ended = waitpid(child, &status, WNOHANG)) != child;) {
        if (ended < 0) {
            throw DeviceError("cannot learn how {} ended: {}\n  SIGCHLD must not be ignored",
                              arguments[0], std::strerror(errno));
        }
        if (observer.stop_requested() || result.fell_silent)
            timeout_s = std::min(timeout_s, watch.seconds());
        result.timed_out = watch.seconds() > timeout_s;
        if (result.timed_out || (close_input && input.empty())) in.close_ours();
        if (watch.seconds() > timeout_s + grace_s) kill(-child, SIGKILL);
        std::array waits{pollfd{input.empty() ? -1 : in.ours(), POLLOUT},
                         pollfd{out.ours(), POLLIN}, pollfd{err.ours(), POLLIN}};
        poll(waits.data(), waits.size(), 20);
        if (!input.empty()) in.send_some(input);
        if (out.receive(result.out)) silence = {};
        if (err.receive(result.err)) silence = {};
        result.fell_silent = result.fell_silent || silence.seconds() > silence_s;
    }
    observer.throw_if_stopped();
    const Stopwatch draining;
    while ((out.receive(result.out) || err.receive(result.err)) && draining.seconds() < grace_s) {
    }
    result.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    return result;
}

std::string quote_tail(std::string_view text) {
    constexpr int most_lines = 8;
    constexpr std::size_t longest_line = 300;
    std::string tail;
    for (int lines = 0; lines < most_lines; ++lines) {
        text = text.substr(0, text.find_last_not_of("\r\n ") + 1);
        if (text.empty()) break;
        const std::size_t start = text.rfind('\n') + 1;
        std::string line(text.substr(start, longest_line));
        std::ranges::replace_if(
            line, [](unsigned char byte) { return byte < ' '; }, ' ');
        tail.insert(0, "\n  > " + line);
        text = text.substr(0, start);
    }
    return tail;
}

}  // namespace espalier
