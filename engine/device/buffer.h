// Memory that an engine's kernels work on.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>

namespace espalier {

enum class Element { float32, float16, int32, int8 };

constexpr std::int64_t bytes_of(Element element) {
    return element == Element::int8 ? 1 : element == Element::float16 ? 2 : 4;
}

inline constexpr std::int64_t float_bytes = bytes_of(Element::float32);

/// The element that a value on the host is. A half is held there as its bits.
constexpr Element element_of(float) {
    return Element::float32;
}
constexpr Element element_of(std::uint16_t) {
    return Element::float16;
}
constexpr Element element_of(std::int32_t) {
    return Element::int32;
}
constexpr Element element_of(std::int8_t) {
    return Element::int8;
}

/// Copies share the memory. An empty buffer is false, and reaches a kernel as a null pointer.
struct Buffer {
    /// Only the engine that made it knows what this points to.
    std::shared_ptr<void> memory;
    Element element = Element::float32;
    std::int64_t bytes = 0;

    /// In elements.
    std::int64_t size() const { return bytes / bytes_of(element); }
    explicit operator bool() const { return memory != nullptr; }

    /// The start of the same memory, as `count` elements of another type.
    Buffer as(std::int64_t count, Element other) const {
        if (count * bytes_of(other) > bytes) throw std::logic_error("a buffer is too small");
        return {memory, other, count * bytes_of(other)};
    }
};

}  // namespace espalier
