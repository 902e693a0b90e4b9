#include "base/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <memory>

#include "base/error.h"
#include "base/large_pages.h"
#include "base/names.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view unfinished_suffix = ".partial";

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

File open_to_read(const fs::path& path) {
    return {std::fopen(path.c_str(), "rbe"), std::fclose};
}

[[noreturn]] void fail_to_write(const fs::path& path, int code) {
    const bool full = code == ENOSPC || code == EDQUOT || code == EFBIG;
    throw StorageError("{}: cannot write: {}\n  {}", path.string(), std::strerror(code),
                       full ? "free some space, or write to another disk"
                            : "choose a path in a folder that exists and that you may write to");
}

/// Returns 0, or the errno of the first call that failed.
int write_and_close(int file, std::string_view bytes) {
    int code = 0;
    while (code == 0 && !bytes.empty()) {
        const ssize_t written = ::write(file, bytes.data(), bytes.size());
        if (written >= 0) {
            bytes.remove_prefix(static_cast<std::size_t>(written));
        } else if (errno != EINTR) {
            code = errno;
        }
    }
    if (code == 0 && ::fsync(file) != 0) code = errno;
    if (::close(file) != 0 && code == 0) code = errno;
    return code;
}

}  // namespace

std::string read_file(const fs::path& path, std::uint64_t max_bytes) {
    std::error_code code;
    const fs::file_status status = fs::status(path, code);
    if (code) throw InputError("{}: cannot read: {}", path.string(), code.message());
    if (!fs::is_regular_file(status)) {
        throw InputError("{}: is {}; give the path of a file", path.string(),
                         fs::is_directory(status) ? "a folder" : "not a regular file");
    }
    const std::uint64_t size = fs::file_size(path, code);
    if (!code && size > max_bytes) {
        throw InputError("{}: is {}, and the limit is {}", path.string(), format_bytes(size),
                         format_bytes(max_bytes));
    }
    const File file = open_to_read(path);
    std::string bytes;
    fill_on_large_pages(bytes, code ? 0 : size);
    if (code || !file || std::fread(bytes.data(), 1, size, file.get()) != size) {
        throw InputError("{}: cannot read: {}", path.string(), std::strerror(errno));
    }
    return bytes;
}

std::string read_system_file(const fs::path& path) {
    const File file = open_to_read(path);
    std::string text(4096, '\0');
    text.resize(file ? std::fread(text.data(), 1, text.size(), file.get()) : 0);
    return text;
}

void write_file(const fs::path& path, std::string_view bytes) {
    // A rename would replace a device such as /dev/null with a plain file.
    std::error_code ignored;
    if (fs::exists(path, ignored) && !fs::is_regular_file(path, ignored)) {
        throw StorageError(
            "{}: cannot write: it exists and is not a regular file\n"
            "  give the path of a file",
            path.string());
    }
    const std::string temporary =
        fmt::format("{}.{}{}", path.string(), ::getpid(), unfinished_suffix);
    const int file = ::open(temporary.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (file < 0) fail_to_write(path, errno);
    int code = write_and_close(file, bytes);
    if (code == 0 && ::rename(temporary.c_str(), path.c_str()) != 0) code = errno;
    if (code != 0) {
        ::unlink(temporary.c_str());
        fail_to_write(path, code);
    }
}

bool is_unfinished_write(const fs::path& path) {
    return path.extension() == unfinished_suffix;
}

ScratchFile::ScratchFile(fs::path folder) : folder_(std::move(folder)) {
    std::string name = (folder_ / "scratch-XXXXXX").string();
    file_ = ::mkostemp(name.data(), O_CLOEXEC);
    if (file_ < 0) fail_to_write(folder_, errno);
    ::unlink(name.c_str());
}

ScratchFile::~ScratchFile() {
    ::close(file_);
}

// It changes the file, which is what the object stands for.
// NOLINTNEXTLINE(readability-make-member-function-const)
void ScratchFile::write(std::int64_t offset, std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
        const ssize_t written = ::pwrite(file_, bytes.data(), bytes.size(), offset);
        if (written < 0) fail_to_write(folder_, errno);
        bytes = bytes.subspan(written);
        offset += written;
    }
}

void ScratchFile::read(std::int64_t offset, std::span<std::byte> bytes) const {
    while (!bytes.empty()) {
        const ssize_t count = ::pread(file_, bytes.data(), bytes.size(), offset);
        if (count <= 0) throw StorageError("{}: cannot read a scratch file back", folder_.string());
        bytes = bytes.subspan(count);
        offset += count;
    }
}

void make_folder(const fs::path& path) {
    std::error_code code;
    fs::create_directories(path, code);
    if (code) fail_to_write(path, code.value());
}

std::string format_bytes(std::uint64_t bytes) {
    if (bytes < 1000) return fmt::format("{} B", bytes);
    auto amount = static_cast<double>(bytes) / 1000;
    for (const char* unit : {"kB", "MB", "GB"}) {
        if (amount < 999.95) return fmt::format("{:.1f} {}", amount, unit);
        amount /= 1000;
    }
    return fmt::format("{:.1f} TB", amount);
}

std::int64_t parse_bytes(std::string_view text) {
    double amount = 0;
    const char* end = text.data() + text.size();
    std::string unit = lower_case(std::string(std::from_chars(text.data(), end, amount).ptr, end));
    std::erase(unit, ' ');
    if (unit.ends_with('b')) unit.pop_back();
    const std::size_t prefix = std::string_view("kmg").find(unit.empty() ? ' ' : unit[0]);
    if (prefix != std::string_view::npos) {
        const bool binary = unit.substr(1) == "i";
        amount *= std::pow(binary ? 1024 : 1000, prefix + 1);
        unit.erase(0, binary ? 2 : 1);
    }
    if (unit.empty() && amount >= 1 && amount < 0x1p60) return std::llround(amount);
    throw InputError("'{}' is not a number of bytes\n  write it like 65536, 64kB, 1.5MB or 2GiB",
                     text);
}

}  // namespace espalier
