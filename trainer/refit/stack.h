// Matrices on the host, one for each group of a layer's channels, and the algebra on them.
#pragma once

#include <optional>

#include "kernels_cl/train/panel_products.h"

namespace espalier {

/// `count` matrices of one size, row after row. A layer's weight lies just so.
struct Stack {
    Stack() = default;
    Stack(std::int64_t matrices, std::int64_t height, std::int64_t width)
        : count(matrices), rows(height), columns(width), values(matrices * height * width) {}

    std::int64_t count = 0;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::vector<float> values;

    float* row(std::int64_t matrix, std::int64_t index) {
        return &values[(matrix * rows + index) * columns];
    }
    const float* row(std::int64_t matrix, std::int64_t index) const {
        return &values[(matrix * rows + index) * columns];
    }
};

/// The first `rows` of each matrix.
Stack read_stack(Device& device, const Panels& panels, std::int64_t rows);

/// Copies each matrix's lower half to its upper one.
void mirror_lower_half(Stack& square);

// These two add `shift` to the diagonal of `square`, which is symmetric. They give nothing unless
// it is then positive definite.

std::optional<Stack> inverse(Stack square, float shift);
/// `left` times the inverse.
std::optional<Stack> divided(Stack left, Stack square, float shift);

/// Keeps square matrices on a device, to multiply others by them again and again.
class Multiplier {
public:
    /// The others have `rows`.
    Multiplier(Device& device, const Stack& square, std::int64_t rows);

    /// `left` times the squares.
    void multiply(const Stack& left, Stack& product);

    const FilterProduct& on_device() const { return product_; }

private:
    Device& device_;
    FilterProduct product_;
    std::vector<float> staged_;
};

}  // namespace espalier
