// Finds the runner for a board, or builds it.
#pragma once

#include "boards/transport/shell.h"

namespace espalier {

/// The folder that holds bin/ and share/, for a program that is not itself in that bin/.
void set_own_prefix(std::filesystem::path folder);

/// The profile's own runner; else one built with its toolchain; else one that came with this
/// program; else one built with Debian's cross compiler, or for Android with its NDK. Builds are
/// kept in the cache folder. Throws DeviceError, with what to install.
std::filesystem::path find_runner(const Profile& profile, Architecture architecture,
                                  bool is_android, Observer& observer);

/// The command that runs a program of that architecture here. Throws DeviceError if it is missing.
std::vector<std::string> emulator_for(Architecture architecture);

}  // namespace espalier
