#include "kernels_cl/tensor/multiply.h"

#include "base/arithmetic.h"
#include "engine/device/of_ints.h"
#include "kernels_cl/tensor/multiply.cl.h"
#include "kernels_cl/tensor/shared.h"

namespace espalier {

Launch multiply(Device& device, const Operand& a, const Operand& b, const Operand& y) {
    const Shape stack(y.shape().begin(), y.shape().end() - 2);
    const std::int64_t matrices = element_count(stack);
    std::vector<cl_int> starts;
    starts.reserve(3 * matrices);
    for (std::int64_t matrix = 0; matrix < matrices; ++matrix) {
        for (const View* view : {&a.view, &b.view, &y.view}) {
            std::int64_t start = view->offset;
            std::int64_t rest = matrix;
            for (std::ptrdiff_t back = 3; back <= std::ssize(view->shape); ++back) {
                const std::int64_t size = y.shape().end()[-back];
                if (view->shape.end()[-back] > 1) start += rest % size * view->steps.end()[-back];
                rest /= size;
            }
            starts.push_back(static_cast<cl_int>(start));
        }
    }
    const auto down = [](const Operand& each) { return each.view.steps.end()[-2]; };
    const auto across = [](const Operand& each) { return each.view.steps.back(); };
    const std::int64_t rows = y.shape().end()[-2];
    const std::int64_t columns = y.shape().back();
    return device.bind(
        multiply_cl, "multiply", {},
        {divide_up(columns, device.lanes()), divide_up(rows, shared::MULTIPLY_ROWS), matrices},
        {a.buffer, b.buffer, y.buffer, device.upload(starts),
         of_ints<shared::Product>(rows, columns, a.shape().back(), down(a), across(a), down(b),
                                  across(b), down(y), across(y))});
}

}  // namespace espalier
