// A CIFAR file, as each of the two kinds.
#include "data/codecs/cifar.h"

#include "fuzz/target.h"

void espalier::fuzz(std::string_view bytes) {
    CifarRecords records;
    append_cifar(bytes, bytes.size() % 3074 == 0 ? Cifar::hundred : Cifar::ten, records);
    for (const Array& array : {records.images, records.labels}) {
        require(std::ssize(array.bytes) == element_count(array.shape));
    }
}
