// The process's environment variables.
#pragma once

#include <cstdlib>
#include <string>

namespace espalier {

/// Empty if it is not set.
inline std::string environment(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

}  // namespace espalier
