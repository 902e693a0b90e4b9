// zlib's CRC, because it is several times as fast as `hash_bytes`.
#pragma once

#include <zlib.h>

namespace espalier {

/// Of a container's bytes. Pass an earlier result as `crc` to continue it.
template <class Values>
unsigned long crc_of(const Values& values, unsigned long crc = 0) {
    if (values.empty()) return crc;
    return crc32_z(crc, reinterpret_cast<const Bytef*>(values.data()),
                   values.size() * sizeof(values[0]));
}

}  // namespace espalier
