// A file of which only the parts in use are in memory.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace espalier {

class MappedFile {
public:
    /// Throws InputError if `path` is missing, unreadable or not a regular file.
    explicit MappedFile(const std::filesystem::path& path);
    MappedFile(const MappedFile&) = delete;
    MappedFile& operator=(const MappedFile&) = delete;
    ~MappedFile();

    std::string_view bytes() const { return bytes_; }

    /// A copy of a part of `bytes()`, made without leaving its pages in this process's memory.
    std::string copy(std::string_view part) const;

    /// Throws InputError if the file has been cut short, when touching `bytes()` would be fatal.
    void check_whole() const;

private:
    std::string path_;
    int descriptor_;
    std::string_view bytes_;
};

}  // namespace espalier
