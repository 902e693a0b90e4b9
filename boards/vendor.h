// Times a vendor's runtime, through the user's own command.
#pragma once

#include "boards/board.h"

namespace espalier {

/// Each line that is a number, with or without "ms" after it.
std::vector<double> printed_milliseconds(std::string_view text);

/// Puts the `model` file on the board, or in the cache folder if there is no host, and runs the
/// profile's command there. Throws DeviceError if that fails or prints no time.
ShapeResult time_by_command(const Target& target, std::string_view model,
                            std::string_view extension, const Shape& shape, RunCount count,
                            const Notify& notify);

}  // namespace espalier
