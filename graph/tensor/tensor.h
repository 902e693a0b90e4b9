// Shapes, and float tensors on the host.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"

namespace espalier {

using Shape = std::vector<std::int64_t>;

/// In the shape of a graph's input: a size that the model's file leaves open.
inline constexpr std::int64_t free_size = -1;

/// Kernels index with 32-bit integers, and need some room above the last element.
inline constexpr std::int64_t max_tensor_elements = std::int64_t{1} << 30;

/// In a model. A gigabyte of floats leaves room for gradients, and fits in the 2 GiB that Protocol
/// Buffers can parse.
inline constexpr std::int64_t max_weights = std::int64_t{1} << 28;

inline constexpr std::size_t max_rank = 8;

/// Row-major values. Activations are batch, channels, then the spatial axes.
struct Tensor {
    Shape shape;
    std::vector<float> values;

    bool operator==(const Tensor&) const = default;
};

/// Throws InputError if a size is below 1 or the product is over `max_tensor_elements`.
std::int64_t element_count(const Shape& shape);

/// The product of the sizes after batch and channels.
std::int64_t plane_size(const Shape& shape);

/// "1x3x224x224", with "?" for a free size.
std::string format_shape(const Shape& shape);

/// The inverse of `format_shape`, for shapes with no free size. Throws InputError.
Shape parse_shape(std::string_view text);

std::vector<Shape> shapes_of(const std::vector<Tensor>& tensors);

Tensor filled(const Shape& shape, float value);

/// Uniform in [-bound, bound).
Tensor noise(const Shape& shape, Random& random, float bound = 1.0F);

/// Counts -0 too.
std::int64_t count_zeros(const Tensor& tensor);

/// The largest difference, over the largest finite magnitude in `expected`. Infinite if the shapes
/// differ, or if a value that is not finite in one is anything else in the other.
double relative_error(const Tensor& actual, const Tensor& expected);

}  // namespace espalier
