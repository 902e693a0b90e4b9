// An activation seen as lines along one axis, or as rows.
#pragma once

#include "graph/tensor/tensor.h"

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

struct Rows {
    std::int64_t count = 1;
    std::int64_t length = 1;
};

/// In the device order, all of a channel's values are one row.
Rows channel_rows(const Shape& shape);

/// One row for each image and channel.
Rows plane_rows(const Shape& shape);

}  // namespace espalier
