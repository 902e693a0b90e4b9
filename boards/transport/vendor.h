// Times a vendor's runtime, through the user's own command.
#pragma once

#include "boards/transport/board.h"

namespace espalier {

/// Puts the `model` file on the board, or in the cache folder if that is this machine, runs the
/// profile's command there, and adds its times to `measured`. Throws DeviceError if it fails, or
/// prints no time or one that cannot be read.
void time_by_command(const Target& target, std::string_view model, std::string_view extension,
                     const Shape& shape, RunCount count, Observer& observer, Measurement& measured);

}  // namespace espalier
