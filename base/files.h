// Whole files in and out.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace espalier {

/// The most that Protocol Buffers can parse, and so the default limit on a file.
inline constexpr std::uint64_t max_file_bytes = (std::uint64_t{1} << 31) - 1;

/// Throws InputError if `path` is missing, unreadable, not a regular file or over `max_bytes`.
std::string read_file(const std::filesystem::path& path, std::uint64_t max_bytes = max_file_bytes);

/// The first 4 kB of a file in /proc or /sys, which have no size. Empty if it cannot be read.
std::string read_system_file(const std::filesystem::path& path);

/// Writes under a temporary name, syncs and renames, so `path` always holds a whole file.
/// Throws StorageError, and then leaves nothing new behind.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Whether `path` is named like the temporary file of a `write_file`, as a killed process leaves.
bool is_unfinished_write(const std::filesystem::path& path);

/// Room on a disk, with no name. It is given back however the process ends.
class ScratchFile {
public:
    /// Each function throws StorageError.
    explicit ScratchFile(std::filesystem::path folder);
    ScratchFile(const ScratchFile&) = delete;
    ScratchFile& operator=(const ScratchFile&) = delete;
    ~ScratchFile();

    void write(std::int64_t offset, std::span<const std::byte> bytes);
    /// Only of what has been written.
    void read(std::int64_t offset, std::span<std::byte> bytes) const;

private:
    std::filesystem::path folder_;
    int file_;
};

/// Makes the folder and its parents. Throws StorageError.
void make_folder(const std::filesystem::path& path);

/// "812 B", "47.3 kB", "1.2 GB".
std::string format_bytes(std::uint64_t bytes);

/// Takes 65536, "64 kB", "1.5MB", "32 KiB" and "2G". Throws InputError.
std::int64_t parse_bytes(std::string_view text);

}  // namespace espalier
