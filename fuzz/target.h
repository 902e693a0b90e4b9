// What a fuzz target defines.
#pragma once

#include <cstdlib>
#include <string_view>

namespace espalier {

/// Gives `bytes` to a reader. It may throw InputError; anything else is a finding.
void fuzz(std::string_view bytes);

/// For what must hold of anything that a reader accepts.
inline void require(bool condition) {
    if (!condition) std::abort();
}

}  // namespace espalier
