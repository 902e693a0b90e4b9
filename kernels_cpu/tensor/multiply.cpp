#include "kernels_cpu/tensor/multiply.h"

#include "kernels_cpu/device/arguments.h"

namespace espalier {
namespace {

/// `view` for each matrix of the product.
View for_each_matrix(const View& view, Shape shape) {
    std::copy(view.shape.end() - 2, view.shape.end(), shape.end() - 2);
    return broadcast(view, shape);
}

std::int64_t matrix_offset(const View& view, std::int64_t matrix) {
    std::int64_t offset = view.offset;
    for (std::size_t axis = view.shape.size() - 2; axis-- > 0; matrix /= view.shape[axis])
        offset += matrix % view.shape[axis] * view.steps[axis];
    return offset;
}

bool has_spaced_rows(const View& view) {
    return view.steps.back() != 1 && view.shape.back() > 1;
}

}  // namespace

Launch multiply_batches(Cpu& cpu, const Operand& a, const Operand& b, const Operand& y) {
    const auto in_rows = [&](const Shape& shape) {
        return Operand{cpu.allocate(element_count(shape)), row_major(shape)};
    };
    if (has_spaced_rows(b.view)) {
        const Operand copy = in_rows(b.shape());
        return in_sequence("multiply", {cpu.copy(b, copy), multiply_batches(cpu, a, copy, y)});
    }
    if (has_spaced_rows(y.view)) {
        const Operand made = in_rows(y.shape());
        return in_sequence("multiply", {multiply_batches(cpu, a, b, made), cpu.copy(made, y)});
    }
    const std::int64_t rows = y.shape().end()[-2];
    const std::int64_t columns = y.shape().back();
    const std::int64_t depth = a.shape().back();
    return cpu.bind_pieces(
        "multiply", element_count(y.shape()) / columns, depth * columns, 0,
        {a.buffer, b.buffer, y.buffer},
        [=, &cpu, kernel = cpu.kernels().multiply, left = for_each_matrix(a.view, y.shape()),
         right = for_each_matrix(b.view, y.shape()), result = y.view, a_data = data_of(a.buffer),
         b_data = data_of(b.buffer),
         y_data = data_of(y.buffer)](std::int64_t first, std::int64_t end, float*) {
            for (std::int64_t matrix = first / rows; first < end; ++matrix) {
                const std::int64_t row = first - matrix * rows;
                const std::int64_t count = std::min(rows - row, end - first);
                const auto row_step = [](const View& view) { return narrow(view.steps.end()[-2]); };
                kernel({cpu.now(a_data) + matrix_offset(left, matrix) + row * row_step(left),
                        cpu.now(b_data) + matrix_offset(right, matrix),
                        cpu.now(y_data) + matrix_offset(result, matrix) + row * row_step(result),
                        narrow(count), narrow(depth), narrow(columns), row_step(left),
                        narrow(left.steps.back()), row_step(right), row_step(result)});
                first += count;
            }
        });
}

}  // namespace espalier
