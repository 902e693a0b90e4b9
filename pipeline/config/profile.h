// A board's profile, from YAML. docs/reference/boards.md is the reference.
#pragma once

#include "boards/profile.h"
#include "pipeline/config/values.h"

namespace espalier {

/// A shipped profile's name, in any letter case, or the path of a .yaml or .yml file.
ValueType<std::string> board_name();

/// The YAML of a `board_name`. Throws InputError.
std::string profile_text(const std::string& board);

/// Takes a `board_name`. Throws InputError.
Profile load_profile(const std::string& board);

/// The same, for the `bytes` of the file at `path`.
Profile parse_profile(std::string_view bytes, const std::filesystem::path& path);

}  // namespace espalier
