// Runs a 2-D kernel on a window with three axes, by unfolding its input in depth.
#pragma once

#include "engine/engine.h"

namespace espalier {

using BindTo = std::function<Launch(const Buffer&)>;

/// The launch that `bind` makes to read `x`, after `unfolding` if there is one.
Launch reading_unfolded(Engine& engine, const std::optional<Blend>& unfolding, const Buffer& x,
                        const BindTo& bind);

/// The launch that `bind` makes to write `dx`, before the transpose of `unfolding` if there is one.
Launch writing_unfolded(Engine& engine, const std::optional<Blend>& unfolding, const Buffer& dx,
                        const BindTo& bind);

}  // namespace espalier
