// Moves activations to a device, from it, and from one shape to another, in layout.h's order.
#pragma once

#include "engine/engine.h"
#include "engine/tensor/layout.h"

namespace espalier {

void write_activation(Engine& engine, const Buffer& buffer, const Tensor& tensor,
                      Engine::Copying when = Engine::Copying::now);

/// Waits for all queued work. The second reuses the memory of `tensor`.
Tensor read_activation(Engine& engine, const Buffer& buffer, const Shape& shape);
void read_activation(Engine& engine, const Buffer& buffer, const Shape& shape, Tensor& tensor);

Launch reshape(Engine& engine, const Shape& from, const Buffer& x, const Shape& to,
               const Buffer& y);

}  // namespace espalier
