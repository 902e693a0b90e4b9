// Lends buffers while launches are being bound, so that tensors whose lives do not overlap share
// memory.
#pragma once

#include "engine/engine.h"

namespace espalier {

/// Once its last copy is gone, launches bound from then on may overwrite the buffer. It must not
/// outlive its pool.
using Lease = std::shared_ptr<const Buffer>;

class BufferPool {
public:
    explicit BufferPool(Engine& engine) : engine_(engine) {}

    /// The smallest free buffer of at least `size` floats, or a new one.
    Lease take(std::int64_t size);

private:
    Engine& engine_;
    std::multimap<std::int64_t, Buffer> free_;
};

}  // namespace espalier
