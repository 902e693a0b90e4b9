#include "kernels_cl/train/gemm.h"

#include <clblast.h>

namespace espalier {

Launch gemm(Device& device, std::int64_t count, const Matrices& left, const Matrices& right,
            const Buffer& product) {
    // CLBlast caches programs by context, and must drop them before that context is released.
    device.before_closing("clblast", [] { clblast::ClearCache(); });
    return {"gemm", [=, queue = device.queue()]() mutable {
                const auto layout = clblast::Layout::kRowMajor;
                const auto transpose = [](const Matrices& matrices) {
                    return matrices.transposed ? clblast::Transpose::kYes : clblast::Transpose::kNo;
                };
                const std::size_t m = left.transposed ? left.columns : left.rows;
                const std::size_t k = left.transposed ? left.rows : left.columns;
                const std::size_t n = right.transposed ? right.rows : right.columns;
                cl_mem a = left.buffer.memory.get();
                cl_mem b = right.buffer.memory.get();
                cl_mem c = product.memory.get();
                // CLBlast may compute 0 * the old product, which is NaN if the memory held one.
                const float zero = 0;
                check_cl(clEnqueueFillBuffer(queue, c, &zero, sizeof zero, 0,
                                             count * m * n * sizeof zero, 0, nullptr, nullptr),
                         "clear a buffer");
                const clblast::StatusCode status =
                    count == 1
                        ? clblast::Gemm(layout, transpose(left), transpose(right), m, n, k, 1.0F, a,
                                        0, left.columns, b, 0, right.columns, 0.0F, c, 0, n, &queue)
                        : clblast::GemmStridedBatched(layout, transpose(left), transpose(right), m,
                                                      n, k, 1.0F, a, 0, left.columns, m * k, b, 0,
                                                      right.columns, k * n, 0.0F, c, 0, n, m * n,
                                                      count, &queue);
                check_cl(static_cast<cl_int>(status), "multiply matrices with CLBlast");
            }};
}

}  // namespace espalier
