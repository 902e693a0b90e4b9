// A pack. No mutation would get past the checksum, so it is put right first.
#include "runtime/pack/pack.h"

#include "base/hash.h"
#include "fuzz/target.h"

void espalier::fuzz(std::string_view bytes) {
    std::string file(bytes.substr(0, bytes.size() - 8));
    const std::uint64_t checksum = hash_bytes(file);
    for (int shift = 0; shift < 64; shift += 8) file += static_cast<char>(checksum >> shift);
    const std::string written = serialize_pack(parse_pack(file));
    require(serialize_pack(parse_pack(written)) == written);
}
