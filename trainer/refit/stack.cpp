#include "trainer/refit/stack.h"

#include <lapack.h>

#include <algorithm>

namespace espalier {
namespace {

/// Calls `visit(place in the panels, place in the stack, length)` for each run of neighbours.
void for_each_run(const Panels& panels, const Stack& stack, const auto& visit) {
    for (std::int64_t matrix = 0; matrix < stack.count; ++matrix) {
        for (std::int64_t row = 0; row < stack.rows; ++row) {
            for (std::int64_t column = 0; column < stack.columns; column += panels.width) {
                visit(panels.place(matrix, row, column),
                      (matrix * stack.rows + row) * stack.columns + column,
                      std::min(panels.width, stack.columns - column));
            }
        }
    }
}

void unpack(const Panels& panels, const std::vector<float>& packed, Stack& stack) {
    for_each_run(panels, stack, [&](std::int64_t from, std::int64_t to, std::int64_t length) {
        std::copy_n(&packed[from], length, &stack.values[to]);
    });
}

/// LAPACK goes by columns, so its upper half is our lower one.
bool factor(Stack& square, std::int64_t matrix, float shift) {
    for (std::int64_t i = 0; i < square.rows; ++i) square.row(matrix, i)[i] += shift;
    const auto size = static_cast<lapack_int>(square.rows);
    lapack_int fault = 0;
    LAPACK_spotrf("U", &size, square.row(matrix, 0), &size, &fault);
    return fault == 0;
}

}  // namespace

Stack read_stack(Device& device, const Panels& panels, std::int64_t rows) {
    Stack stack(panels.count, rows, panels.columns);
    unpack(panels, device.read(panels.buffer), stack);
    return stack;
}

void mirror_lower_half(Stack& square) {
    constexpr std::int64_t band = 16;  // Rows at a time, which fill a line of the cache.
    for (std::int64_t matrix = 0; matrix < square.count; ++matrix) {
        for (std::int64_t first = 0; first < square.rows; first += band) {
            const std::int64_t end = std::min(first + band, square.rows);
            for (std::int64_t j = 0; j < end; ++j) {
                for (std::int64_t i = std::max(first, j + 1); i < end; ++i)
                    square.row(matrix, j)[i] = square.row(matrix, i)[j];
            }
        }
    }
}

std::optional<Stack> inverse(Stack square, float shift) {
    const auto size = static_cast<lapack_int>(square.rows);
    for (std::int64_t matrix = 0; matrix < square.count; ++matrix) {
        if (!factor(square, matrix, shift)) return std::nullopt;
        lapack_int fault = 0;
        LAPACK_spotri("U", &size, square.row(matrix, 0), &size, &fault);
    }
    mirror_lower_half(square);
    return square;
}

std::optional<Stack> divided(Stack left, Stack square, float shift) {
    const auto size = static_cast<lapack_int>(square.rows);
    const auto rows = static_cast<lapack_int>(left.rows);
    for (std::int64_t matrix = 0; matrix < square.count; ++matrix) {
        if (!factor(square, matrix, shift)) return std::nullopt;
        lapack_int fault = 0;
        LAPACK_spotrs("U", &size, &rows, square.row(matrix, 0), &size, left.row(matrix, 0), &size,
                      &fault);
    }
    return left;
}

Multiplier::Multiplier(Device& device, const Stack& square, std::int64_t rows)
    : device_(device), product_{make_panels(device, square.count, square.rows, rows)} {
    const Panels right = make_panels(device, square.count, square.rows, square.columns);
    std::vector<float> packed(right.size());
    for_each_run(right, square, [&](std::int64_t to, std::int64_t from, std::int64_t length) {
        std::copy_n(&square.values[from], length, &packed[to]);
    });
    device.write(right.buffer, packed);
    product_.result = make_product(device, product_.left, right);
    product_.launch = panel_products(device, product_.left, right, product_.result);
}

void Multiplier::multiply(const Stack& left, Stack& product) {
    constexpr std::int64_t band = 64;  // Columns at a time, so that their places stay in the cache.
    const auto& [filters, result, launch] = product_;
    staged_.assign(filters.size(), 0);
    for (std::int64_t matrix = 0; matrix < left.count; ++matrix) {
        for (std::int64_t first = 0; first < left.columns; first += band) {
            const std::int64_t length = std::min(band, left.columns - first);
            for (std::int64_t row = 0; row < left.rows; ++row) {
                const float* from = left.row(matrix, row) + first;
                float* to = &staged_[filters.place(matrix, first, row)];
                for (std::int64_t i = 0; i < length; ++i) to[i * filters.width] = from[i];
            }
        }
    }
    device_.write(filters.buffer, staged_);
    launch.enqueue();
    staged_.resize(result.size());
    device_.read(result.buffer, staged_);
    if (product.values.empty()) product = Stack(left.count, left.rows, left.columns);
    unpack(result, staged_, product);
}

}  // namespace espalier
