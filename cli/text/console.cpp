#include "cli/text/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "base/error.h"
#include "cli/text/printable.h"

namespace espalier {
namespace {

constexpr std::string_view erase_line = "\r\033[K";

bool status_showing = false;
bool stdout_used = false;

bool put(std::FILE* stream, std::string_view text) {
    return std::fwrite(text.data(), 1, text.size(), stream) == text.size() &&
           std::fflush(stream) == 0;
}

void clear_status() {
    if (status_showing) put(stderr, erase_line);
    status_showing = false;
}

}  // namespace

void print_result(std::string_view text) {
    clear_status();
    stdout_used = true;
    if (!put(stdout, text))
        throw StorageError("standard output: cannot write: {}", std::strerror(errno));
}

bool result_printed() {
    return stdout_used;
}

void print_message(std::string_view text) {
    clear_status();
    put(stderr, printable(text) + '\n');
}

bool on_terminal() {
    const char* kind = std::getenv("TERM");
    return ::isatty(STDERR_FILENO) != 0 && (kind == nullptr || std::string_view(kind) != "dumb");
}

void show_status(std::string_view text) {
    put(stderr, std::string(erase_line) +
                    printable(text.substr(0, std::min(text.find('\n'), terminal_columns() - 1))));
    status_showing = true;
}

std::size_t terminal_columns() {
    winsize size{};
    return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace espalier
