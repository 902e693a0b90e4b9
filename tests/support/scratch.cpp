#include "tests/support/scratch.h"

#include <cstdlib>

#include "base/error.h"
#include "base/files.h"

namespace espalier {

ScratchFolder::ScratchFolder() {
    std::string name = (std::filesystem::temp_directory_path() / "espalier-XXXXXX").string();
    if (::mkdtemp(name.data()) == nullptr) throw StorageError("{}: cannot make the folder", name);
    path_ = name;
}

ScratchFolder::~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

std::filesystem::path ScratchFolder::write(const std::filesystem::path& name,
                                           std::string_view bytes) const {
    std::filesystem::path file = path_ / name;
    make_folder(file.parent_path());
    write_file(file, bytes);
    return file;
}

}  // namespace espalier
