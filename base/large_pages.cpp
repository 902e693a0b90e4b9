#include "base/large_pages.h"

#include <sys/mman.h>

#include <memory>

namespace espalier {

void ask_for_large_pages(void* memory, std::size_t bytes) {
    if (std::align(large_page_bytes, large_page_bytes, memory, bytes) != nullptr)
        madvise(memory, bytes / large_page_bytes * large_page_bytes, MADV_HUGEPAGE);
}

}  // namespace espalier
