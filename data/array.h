// An array of numbers in the type that its file stores, so that bytes stay bytes.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/tensor/tensor.h"

namespace espalier {

/// For an array that is held in memory whole. It bounds what a file's header can ask for.
inline constexpr std::uint64_t max_array_bytes = 4'000'000'000;

enum class ElementKind { boolean, unsigned_integer, signed_integer, real };

struct ElementType {
    ElementKind kind = ElementKind::unsigned_integer;
    /// 1, 2, 4 or 8. A real has 2, 4, 8 or the size of `long double`.
    std::size_t bytes = 1;

    bool operator==(const ElementType&) const = default;
};

/// Row-major, in this machine's byte order.
struct Array {
    /// What messages call it: its file's path.
    std::string source;
    Shape shape;
    ElementType type;
    std::string bytes;
};

/// Throws InputError if the array would be empty, or over `limit`.
std::size_t array_bytes(const Shape& shape, ElementType type,
                        std::uint64_t limit = max_array_bytes);

/// Throws InputError unless a file holds just as many bytes of values as its header promises.
void check_length(const Shape& shape, std::size_t promised, std::size_t held);

/// Reverses the bytes of each element.
void swap_byte_order(Array& array);

/// Each element, rounded to the nearest float or double.
std::vector<float> to_floats(const Array& array);
std::vector<double> to_doubles(const Array& array);

}  // namespace espalier
