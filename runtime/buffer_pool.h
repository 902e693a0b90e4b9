// Lends buffers while launches are being bound, so that tensors whose lives do not overlap share
// memory.
#pragma once

#include "kernels_cl/device.h"

namespace espalier {

class BufferPool {
public:
    explicit BufferPool(Device& device) : device_(device) {}

    /// The smallest free buffer of at least `size`, or a new one.
    Buffer take(std::int64_t size);

    /// Launches bound from now on may overwrite it.
    void give_back(const Buffer& buffer) { free_.emplace(buffer.size, buffer); }

private:
    Device& device_;
    std::multimap<std::int64_t, Buffer> free_;
};

}  // namespace espalier
