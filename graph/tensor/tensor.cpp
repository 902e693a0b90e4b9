#include "graph/tensor/tensor.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/error.h"

namespace espalier {

std::int64_t element_count(const Shape& shape) {
    std::int64_t count = 1;
    for (const std::int64_t size : shape) {
        if (size < 1) throw InputError("shape {} has a size below 1", format_shape(shape));
        if (size > max_tensor_elements / count) {
            throw InputError("shape {} is over the limit of {} elements a tensor",
                             format_shape(shape), max_tensor_elements);
        }
        count *= size;
    }
    return count;
}

std::int64_t plane_size(const Shape& shape) {
    return shape.size() <= 2 ? 1 : element_count({shape.begin() + 2, shape.end()});
}

std::string format_shape(const Shape& shape) {
    if (shape.empty()) return "scalar";
    std::string text;
    for (const std::int64_t size : shape) {
        if (!text.empty()) text += 'x';
        text += size == free_size ? "?" : std::to_string(size);
    }
    return text;
}

Shape parse_shape(std::string_view text) {
    Shape shape;
    for (std::size_t start = 0; start <= text.size();) {
        const std::size_t end = std::min(text.find_first_of("xX,", start), text.size());
        std::int64_t size = 0;
        const auto parsed = std::from_chars(text.data() + start, text.data() + end, size);
        if (parsed.ec != std::errc{} || parsed.ptr != text.data() + end || size < 1) {
            throw InputError("'{}' is not a shape\n  write sizes of 1 or more, like 1x3x224x224",
                             text);
        }
        shape.push_back(size);
        start = end + 1;
    }
    element_count(shape);
    return shape;
}

std::vector<Shape> shapes_of(const std::vector<Tensor>& tensors) {
    std::vector<Shape> shapes;
    shapes.reserve(tensors.size());
    for (const Tensor& tensor : tensors) shapes.push_back(tensor.shape);
    return shapes;
}

Tensor filled(const Shape& shape, float value) {
    return {shape, std::vector<float>(element_count(shape), value)};
}

Tensor noise(const Shape& shape, Random& random, float bound) {
    Tensor tensor = filled(shape, 0);
    for (float& value : tensor.values) value = random.uniform(-bound, bound);
    return tensor;
}

std::int64_t count_zeros(const Tensor& tensor) {
    std::int32_t zeros = 0;  // As wide as a float, so that vectors count them.
    for (const float value : tensor.values) zeros += value == 0 ? 1 : 0;
    return zeros;
}

double relative_error(const Tensor& actual, const Tensor& expected) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    if (actual.shape != expected.shape || actual.values.size() != expected.values.size()) {
        return infinity;
    }
    double difference = 0;
    double magnitude = std::numeric_limits<float>::min();
    for (std::size_t i = 0; i < expected.values.size(); ++i) {
        const double got = actual.values[i];
        const double wanted = expected.values[i];
        if (std::isfinite(got) && std::isfinite(wanted)) {
            difference = std::max(difference, std::abs(got - wanted));
            magnitude = std::max(magnitude, std::abs(wanted));
        } else if (got != wanted && !(std::isnan(got) && std::isnan(wanted))) {
            return infinity;
        }
    }
    return difference / magnitude;
}

}  // namespace espalier
