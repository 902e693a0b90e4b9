// The checkpoint file, whose layout is checkpoint.proto.
#pragma once

#include <filesystem>

#include "base/error.h"
#include "trainer/loop/state.h"

namespace espalier {

/// Thrown for a checkpoint from a later release, which must not be taken for a damaged one.
class NewerCheckpoint : public InputError {
    using InputError::InputError;
};

/// Whether a file starts as a checkpoint does.
bool is_checkpoint(std::string_view bytes);

std::string serialize_checkpoint(const TrainingState& state);

/// `source` names the bytes in messages. Throws InputError.
TrainingState parse_checkpoint(std::string_view bytes, const std::filesystem::path& source);

}  // namespace espalier
