// Memory that is quick to touch for the first time.
#pragma once

#include <cstddef>
#include <cstdint>

namespace espalier {

inline constexpr std::int64_t large_page_bytes = 2 << 20;

/// For those that lie wholly in that memory, where the system has any. Each spares 512 faults.
void ask_for_large_pages(void* memory, std::size_t bytes);

/// Makes an empty vector or string `count` zeros.
void fill_on_large_pages(auto& values, std::size_t count) {
    values.reserve(count);
    ask_for_large_pages(values.data(), count * sizeof(values[0]));
    values.resize(count);
}

}  // namespace espalier
