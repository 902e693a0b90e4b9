// Boxes round the objects in a picture, as labelled or as a detector finds them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace espalier {

/// In pixels, from the top left corner. A picture of width w reaches from 0 to w.
struct Rectangle {
    double left = 0;
    double top = 0;
    double right = 0;
    double bottom = 0;

    double area() const { return std::max(right - left, 0.0) * std::max(bottom - top, 0.0); }
    bool operator==(const Rectangle&) const = default;
};

/// Its area is 0 if they do not meet.
inline Rectangle intersection(const Rectangle& a, const Rectangle& b) {
    return {std::max(a.left, b.left), std::max(a.top, b.top), std::min(a.right, b.right),
            std::min(a.bottom, b.bottom)};
}

/// Intersection over union.
inline double overlap(const Rectangle& a, const Rectangle& b) {
    const double shared = intersection(a, b).area();
    return shared > 0 ? shared / (a.area() + b.area() - shared) : 0;
}

struct ObjectBox {
    Rectangle place;
    /// Its class, as the model numbers them.
    std::int32_t label = 0;
    /// How sure a detector is of it.
    float score = 1;
    /// A label round many objects. Boxes found inside it are neither right nor wrong.
    bool crowd = false;

    bool operator==(const ObjectBox&) const = default;
};

using ObjectBoxes = std::vector<ObjectBox>;

}  // namespace espalier
