#include "data/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "base/error.h"

namespace espalier {
namespace {

InputError read_error(const std::string& path) {
    return InputError("{}: cannot read: {}", path, std::strerror(errno));
}

InputError change_error(const std::string& path) {
    return InputError("{}: was changed while in use\n  run again once it is written", path);
}

std::string_view map_whole(int descriptor, const std::string& path) {
    struct stat status {};
    if (::fstat(descriptor, &status) != 0) throw read_error(path);
    if (!S_ISREG(status.st_mode)) {
        throw InputError("{}: is {}; give the path of a file", path,
                         S_ISDIR(status.st_mode) ? "a folder" : "not a regular file");
    }
    const auto size = static_cast<std::size_t>(status.st_size);
    if (size == 0) return {};
    const void* start = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (start == MAP_FAILED) throw read_error(path);
    return {static_cast<const char*>(start), size};
}

}  // namespace

// Without O_NONBLOCK, opening a named pipe waits for a writer.
MappedFile::MappedFile(const std::filesystem::path& path)
    : path_(path.string()), descriptor_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
    if (descriptor_ < 0) throw read_error(path_);
    try {
        bytes_ = map_whole(descriptor_, path_);
    } catch (...) {
        ::close(descriptor_);
        throw;
    }
}

MappedFile::~MappedFile() {
    if (!bytes_.empty()) ::munmap(const_cast<char*>(bytes_.data()), bytes_.size());
    ::close(descriptor_);
}

std::string MappedFile::copy(std::string_view part) const {
    std::string copied(part.size(), '\0');
    for (std::size_t done = 0; done < part.size();) {
        const ssize_t count = ::pread(descriptor_, &copied[done], part.size() - done,
                                      part.data() + done - bytes_.data());
        if (count == 0) throw change_error(path_);
        if (count < 0 && errno != EINTR) throw read_error(path_);
        if (count > 0) done += count;
    }
    return copied;
}

void MappedFile::check_whole() const {
    struct stat status {};
    if (::fstat(descriptor_, &status) != 0) throw read_error(path_);
    if (status.st_size < std::ssize(bytes_)) throw change_error(path_);
}

}  // namespace espalier
