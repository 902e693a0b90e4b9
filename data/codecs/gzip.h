// Unpacks gzip data, never further than the caller asks.
#pragma once

#include <string>
#include <string_view>

namespace espalier {

bool is_gzip(std::string_view bytes);

/// The first `limit` bytes of the content, or all of it if it is shorter, and then its checksum is
/// verified. Throws InputError if the data is truncated or damaged.
std::string gunzip(std::string_view packed, std::size_t limit);

}  // namespace espalier
