// The device order of an activation: channels, batch, then the spatial axes.
//
// With its first two axes swapped, all the pixels of a channel are one run, whatever the batch.
// Vectors stay full on small planes, batch norm reduces contiguous memory, and a linear layer is a
// 1x1 convolution. At batch 1 it is the graph's own order.
#pragma once

#include "graph/operators/operators.h"
#include "kernels_cl/device/device.h"

namespace espalier {

void write_activation(Device& device, const Buffer& buffer, const Tensor& tensor,
                      Device::Copying when = Device::Copying::now);

/// It reuses the memory of `ordered`.
void put_in_device_order(const Shape& shape, const std::vector<float>& values,
                         std::vector<float>& ordered);

/// Waits for all queued work. The second reuses the memory of `tensor`.
Tensor read_activation(Device& device, const Buffer& buffer, const Shape& shape);
void read_activation(Device& device, const Buffer& buffer, const Shape& shape, Tensor& tensor);

/// Whether a reshape leaves every value where it is.
bool same_device_order(const Shape& from, const Shape& to);

/// Whether `op`, outside training, is such a reshape, and so needs no launch.
bool shares_buffer(const Operator& op, const Shape& from, const Shape& to);

Launch reshape(Device& device, const Shape& from, const Buffer& x, const Shape& to,
               const Buffer& y);

}  // namespace espalier
