// A kernel's argument on its way to the driver.
#pragma once

#include <algorithm>
#include <bit>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "engine/device/buffer.h"

namespace espalier {

/// This many floats of local memory.
struct LocalFloats {
    std::int64_t count;
};

/// A buffer, local memory, a float, or any integer, which becomes an `int`. Or a struct that the
/// kernel shares: TI's OpenCL refuses a struct by value, so it goes as the least of int4, int8 and
/// int16 that holds it, or as several int16, and UNPACK in vector.cl puts it together again.
struct Argument {
    Argument(Buffer value) : buffer(std::move(value)) {}
    Argument(LocalFloats local) : local_bytes(local.count * float_bytes) {}

    template <class Value>
    Argument(const Value& value) {
        using Sent = std::conditional_t<std::is_integral_v<Value>, std::int32_t, Value>;
        static_assert(std::is_trivially_copyable_v<Sent> && alignof(Sent) == 4);
        const auto sent = static_cast<Sent>(value);
        constexpr std::size_t vector_bytes =
            std::clamp<std::size_t>(std::bit_ceil(sizeof sent), 16, 64);
        constexpr std::size_t each = std::is_class_v<Sent> ? vector_bytes : sizeof sent;
        const std::string_view bytes(reinterpret_cast<const char*>(&sent), sizeof sent);
        for (std::size_t at = 0; at < bytes.size(); at += each)
            values.emplace_back(bytes.substr(at, each)).resize(each);
    }

    Buffer buffer;
    std::optional<std::int64_t> local_bytes;
    /// The bytes of each parameter that it fills, unless it is memory.
    std::vector<std::string> values;
};

}  // namespace espalier
