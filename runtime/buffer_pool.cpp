#include "runtime/buffer_pool.h"

namespace espalier {

Buffer BufferPool::take(std::int64_t size) {
    const auto fitting = free_.lower_bound(size);
    if (fitting == free_.end()) return device_.allocate(size);
    return free_.extract(fitting).mapped();
}

}  // namespace espalier
