// Moves activations to a device, from it, and from one shape to another, in layout.h's order.
#pragma once

#include "engine/engine.h"
#include "engine/tensor/layout.h"

namespace espalier {

void write_activation(Engine& engine, const Buffer& buffer, const Tensor& tensor);
/// Waits for all queued work.
Tensor read_activation(Engine& engine, const Buffer& buffer, const Shape& shape);

// The same, allocating nothing once `tensor` and `spare` have been large enough.
void write_activation(Engine& engine, const Buffer& buffer, const Tensor& tensor,
                      std::vector<float>& spare, Engine::Copying when);
void read_activation(Engine& engine, const Buffer& buffer, const Shape& shape, Tensor& tensor,
                     std::vector<float>& spare);

Launch reshape(Engine& engine, const Shape& from, const Buffer& x, const Shape& to,
               const Buffer& y);

}  // namespace espalier
