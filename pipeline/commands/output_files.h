// Keeps a command from writing over a file that it would be wrong to lose.
#pragma once

#include <filesystem>
#include <functional>

#include "pipeline/model/model_file.h"

namespace espalier {

enum class FileKind { onnx, caffemodel, pack, array, picture, config, junit, trace };

/// Call it before the work. Throws InputError if `path` is one of a run's files, is named as
/// another kind of file, or holds anything but a file of `kind`.
void check_output_file(const std::filesystem::path& path, FileKind kind);

/// Throws InputError if they are one file.
void refuse_to_overwrite(const std::filesystem::path& output, const std::filesystem::path& input);

/// The same, for each file of a model that has loaded.
void refuse_to_overwrite_model(const std::filesystem::path& output, const ModelFile& model);

/// Runs `checks`. Until they have returned, `junit` holds an error: a CI server would otherwise
/// find no file, or an old one that passed. Before the model has been read the name might be one of
/// its files, so only an .xml is written.
void with_errors_in_junit(const std::optional<std::string>& junit,
                          const std::optional<std::string>& board,
                          const std::function<void()>& checks);

}  // namespace espalier
