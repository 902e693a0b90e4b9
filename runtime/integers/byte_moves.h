// Where the bytes go in a layer that gives values other channels.
#pragma once

#include "runtime/integers/byte_steps.h"

namespace espalier {

/// `count` channels of `input` from `first` on, to those from `place` on. It may overwrite the rest
/// of its last word.
ByteStep::Part move_channels(const Shape& input, std::int64_t first, std::int64_t count,
                             std::int64_t place);

/// One of the two shapes has all of a sample's values as channels.
ByteStep::Part flatten_or_back(const Shape& from, const Shape& to);

/// Broadcasts an activation to a shape that has its last axes, or more.
std::vector<ByteRun> repeat_bytes(const Shape& from, const Shape& to);

}  // namespace espalier
