// A checksum for cache keys and stored files. It detects accidents, not attacks.
#pragma once

#include <cstdint>
#include <string_view>

namespace espalier {

/// 64-bit FNV-1a. Pass an earlier result as `hash` to continue it.
inline std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t hash = 0xcbf29ce484222325) {
    for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
    return hash;
}

}  // namespace espalier
