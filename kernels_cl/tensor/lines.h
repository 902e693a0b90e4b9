// Kernels that work along one axis of a tensor.
#pragma once

#include "graph/tensor/tensor.h"
#include "kernels_cl/device/device.h"

namespace espalier {

/// Memory seen as [outer][length][inner]. A result with one value a line is [outer][inner].
struct Lines {
    std::int64_t outer = 1;
    std::int64_t length = 1;
    std::int64_t inner = 1;

    std::int64_t count() const { return outer * inner; }
    std::int64_t size() const { return count() * length; }
};

/// The lines along `axis` of an activation.
Lines lines_along(const Shape& shape, std::size_t axis);

/// The passes that, one after another, sum an activation down to the shape `kept`, which has size 1
/// on the axes that go. There is at least one.
std::vector<Lines> summing_passes(const Shape& shape, const Shape& kept);

/// sums[line] = factor * the sum of the line.
Launch line_sums(Device& device, Lines lines, const Buffer& x, float factor, const Buffer& sums);

/// Each line's largest value, and as a float the first or the `last` place that holds it. Either
/// buffer may be empty.
Launch line_maxima(Device& device, Lines lines, const Buffer& x, bool last, const Buffer& maxima,
                   const Buffer& places);

Launch softmax(Device& device, Lines lines, bool log, const Buffer& x, const Buffer& y);

/// Binds a kernel that takes the Lines of line.cl and then `arguments`.
Launch bind_lines(Device& device, const Program& program, const char* kernel, Lines lines,
                  std::vector<Argument> arguments);

}  // namespace espalier
