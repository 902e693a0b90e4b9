// Lends buffers while launches are being bound, so that tensors whose lives do not overlap share
// memory.
#pragma once

#include "kernels_cl/device/device.h"

namespace espalier {

/// Once its last copy is gone, launches bound from then on may overwrite the buffer. It must not
/// outlive its pool.
using Lease = std::shared_ptr<const Buffer>;

class BufferPool {
public:
    explicit BufferPool(Device& device) : device_(device) {}

    /// The smallest free buffer of at least `size`, or a new one.
    Lease take(std::int64_t size);

private:
    Device& device_;
    std::multimap<std::int64_t, Buffer> free_;
};

}  // namespace espalier
