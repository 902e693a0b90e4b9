// The device order of an activation: channels, batch, then the spatial axes.
//
// With its first two axes swapped, all the pixels of a channel are one run, whatever the batch.
// Vectors stay full on small planes, batch norm reduces contiguous memory, and a linear layer is a
// 1x1 convolution. At batch 1 it is the graph's own order.
#pragma once

#include "graph/operators/operators.h"

namespace espalier {

/// It reuses the memory of `ordered`.
void put_in_device_order(const Shape& shape, const std::vector<float>& values,
                         std::vector<float>& ordered);

/// The way back.
void put_in_graph_order(const Shape& shape, const std::vector<float>& ordered,
                        std::vector<float>& values);

/// Whether the two orders are the same for this shape.
bool lies_in_graph_order(const Shape& shape);

/// Whether a reshape leaves every value where it is.
bool same_device_order(const Shape& from, const Shape& to);

/// Whether `op`, outside training, is such a reshape, and so needs no launch.
bool shares_buffer(const Operator& op, const Shape& from, const Shape& to);

}  // namespace espalier
