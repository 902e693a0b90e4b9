// Fills the structs that the host shares with kernels, whose integers have 32 bits.
#pragma once

namespace espalier {

/// Sizes and offsets fit, since a tensor has fewer than 2^31 elements.
template <class Struct>
Struct of_ints(auto... values) {
    static_assert(sizeof(Struct) == sizeof...(values) * 4, "one value for each field");
    return {static_cast<int>(values)...};
}

}  // namespace espalier
