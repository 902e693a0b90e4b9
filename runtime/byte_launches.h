// The steps in bytes that are made of several launches, or borrow the kernels that move floats.
#pragma once

#include "engine/integers/integer_engine.h"
#include "runtime/buffer_pool.h"
#include "runtime/integers/byte_steps.h"

namespace espalier {

/// Padding, or a nearest resize.
Launch resample_bytes(Engine& engine, BufferPool& pool, const ByteStep& step, const Shapes& shapes,
                      const Buffer& x, const Buffer& y);

/// A max pool or a median.
Launch pick_in_windows(Engine& engine, BufferPool& pool, const ByteStep& step, const Shape& input,
                       const Buffer& x, const Buffer& y);

/// A term of another shape than the sum is first repeated to that shape.
Launch add_terms(Engine& engine, BufferPool& pool, const ByteStep& step, const Shapes& shapes,
                 Addition addition, const Buffer& x, const Buffer& y);

}  // namespace espalier
