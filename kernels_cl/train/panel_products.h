// Large matrix products, for refitting.
#pragma once

#include "kernels_cl/device/device.h"
#include "kernels_cl/train/shared.h"

namespace espalier {

/// `count` matrices of one size. Each is cut into panels of `width` columns, and each panel lies
/// row after row. Zeros fill up the last panel.
struct Panels {
    std::int64_t count = 1;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::int64_t width = 1;
    Buffer buffer;

    std::int64_t panels() const { return (columns + width - 1) / width; }
    std::int64_t size() const { return count * panels() * rows * width; }
    std::int64_t place(std::int64_t matrix, std::int64_t row, std::int64_t column) const {
        return ((matrix * panels() + column / width) * rows + row) * width + column % width;
    }
};

/// Its values are not set.
Panels make_panels(Device& device, std::int64_t count, std::int64_t rows, std::int64_t columns);

/// Room for the product of `a` transposed and `b`. Its rows are rounded up to whole panels.
Panels make_product(Device& device, const Panels& a, const Panels& b);

/// The columns of a product that one of several devices makes.
struct ProductShare {
    int number = 0;
    int count = 1;

    bool has(std::int64_t matrix, std::int64_t column) const {
        return (column / shared::SHARED_COLUMNS + matrix) % count == number;
    }
};

struct ProductOptions {
    /// To what `y` holds.
    bool adds = false;
    /// Leaves out the squares above the diagonal, for a product that is symmetric.
    bool lower_half = false;
    /// The other columns are left as they are.
    ProductShare share;
};

/// y = a' b, for each matrix.
Launch panel_products(Device& device, const Panels& a, const Panels& b, const Panels& y,
                      ProductOptions options = {});

/// Filters times square matrices. `left` has a column for each filter, and `result` a row.
struct FilterProduct {
    Panels left;
    Panels result;
    Launch launch;
};

}  // namespace espalier
