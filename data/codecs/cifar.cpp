// The format: no header, and records of a label byte and three planes of 32 x 32 bytes. CIFAR-100
// has two label bytes, coarse and then fine.
#include "data/codecs/cifar.h"

#include "base/error.h"

namespace espalier {

void append_cifar(std::string_view bytes, Cifar kind, CifarRecords& records) {
    constexpr std::size_t image_bytes = 3 * 32 * 32;
    const std::size_t label_bytes = kind == Cifar::ten ? 1 : 2;
    const int classes = kind == Cifar::ten ? 10 : 100;
    const std::size_t record_bytes = label_bytes + image_bytes;
    if (bytes.empty() || bytes.size() % record_bytes != 0) {
        throw InputError(
            "has {} bytes, and a record of CIFAR-{} has {}, so it is truncated or something else\n"
            "  download the binary version again",
            bytes.size(), classes, record_bytes);
    }
    for (std::size_t at = 0; at < bytes.size(); at += record_bytes) {
        const int label = static_cast<unsigned char>(bytes[at + label_bytes - 1]);
        if (label >= classes) {
            throw InputError(
                "record {} has the label {}, so this is not CIFAR-{}\n"
                "  download the binary version again",
                at / record_bytes, label, classes);
        }
        records.labels.bytes += static_cast<char>(label);
        records.images.bytes += bytes.substr(at + label_bytes, image_bytes);
        records.images.shape[0] = ++records.labels.shape[0];
    }
}

}  // namespace espalier
