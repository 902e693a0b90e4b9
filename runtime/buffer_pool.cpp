#include "runtime/buffer_pool.h"

namespace espalier {

Lease BufferPool::take(std::int64_t size) {
    const auto fitting = free_.lower_bound(size);
    const auto buffer = std::make_shared<Buffer>(
        fitting == free_.end() ? engine_.allocate(size) : free_.extract(fitting).mapped());
    return {buffer.get(),
            [this, buffer](const Buffer*) { free_.emplace(buffer->size(), *buffer); }};
}

}  // namespace espalier
