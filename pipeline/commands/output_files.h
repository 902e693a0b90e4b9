// Keeps a command from writing over a file that it would be wrong to lose.
#pragma once

#include <filesystem>

namespace espalier {

enum class FileKind { onnx, caffemodel, pack, array, picture, config, junit, trace };

/// Call it before the work. Throws InputError if `path` is one of a run's files, is named as
/// another kind of file, or holds anything but a file of `kind`.
void check_output_file(const std::filesystem::path& path, FileKind kind);

}  // namespace espalier
