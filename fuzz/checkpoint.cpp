// A checkpoint. No mutation would get past the checksum, so other bytes are first sealed in an
// envelope as trainer/loop/checkpoint.proto lays it out.
#include "trainer/loop/checkpoint.h"

#include "base/hash.h"
#include "fuzz/target.h"

namespace {

std::string sealed(std::string_view message) {
    std::string envelope = "\n\023espalier checkpoint\020\001\032";
    std::size_t length = message.size();
    for (; length > 0x7f; length >>= 7) envelope += static_cast<char>(length | 0x80);
    envelope += static_cast<char>(length);
    envelope += message;
    envelope += '\041';
    const std::uint64_t checksum = espalier::hash_bytes(message);
    for (int shift = 0; shift < 64; shift += 8) envelope += static_cast<char>(checksum >> shift);
    return envelope;
}

}  // namespace

void espalier::fuzz(std::string_view bytes) {
    const std::string file = is_checkpoint(bytes) ? std::string(bytes) : sealed(bytes);
    serialize_checkpoint(parse_checkpoint(file, "/absent/run.ckpt"));
}
