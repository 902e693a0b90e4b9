// An idx file, plain or gzipped.
#include "data/codecs/idx.h"

#include "fuzz/target.h"

void espalier::fuzz(std::string_view bytes) {
    const Array array = parse_idx(std::string(bytes));
    require(std::ssize(to_floats(array)) == element_count(array.shape));
}
