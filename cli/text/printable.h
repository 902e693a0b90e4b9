// Text that is safe to show.
#pragma once

#include <string>
#include <string_view>

namespace espalier {

/// With control characters but line breaks replaced, so that a name in a file cannot drive the
/// terminal.
std::string printable(std::string_view text);

}  // namespace espalier
