#include "kernels_cpu/tensor/lines.h"

#include "kernels_cpu/device/arguments.h"

namespace espalier {
namespace {

/// `work` takes a bundle, and the number of its first line. `held` begins with the input.
Launch bind_bundles(Cpu& cpu, std::string name, Lines lines, std::vector<Buffer> held,
                    const auto& work) {
    const std::int64_t lanes = cpu.info().lanes();
    const bool are_rows = lines.inner == 1;
    const std::int64_t abreast = are_rows ? lines.outer : lines.inner;
    const std::int64_t bundles = divide_up(abreast, lanes);
    const float* x = data_of(held[0]);
    return cpu.bind_pieces(
        std::move(name), bundles * (are_rows ? 1 : lines.outer), lanes * lines.length, 0,
        std::move(held), [=, &cpu](std::int64_t first, std::int64_t end, float*) {
            for (std::int64_t number = first; number < end; ++number) {
                const std::int64_t outer = number / bundles;
                const std::int64_t line = number % bundles * lanes;
                const std::int64_t line_step = are_rows ? lines.length : 1;
                work({cpu.now(x) + outer * lines.length * lines.inner + line * line_step,
                      narrow(std::min(lanes, abreast - line)), narrow(line_step),
                      narrow(lines.length), narrow(lines.inner)},
                     outer * lines.inner + line);
            }
        });
}

float* place_in(float* results, std::int64_t line) {
    return results != nullptr ? results + line : nullptr;
}

}  // namespace

Launch sum_lines(Cpu& cpu, Lines lines, const Buffer& x, float factor, const Buffer& sums) {
    return bind_bundles(cpu, lines.inner == 1 ? "row_sums" : "line_sums", lines, {x, sums},
                        [=, &cpu, kernel = cpu.kernels().line_sums, to = data_of(sums)](
                            const simd::LineBundle& bundle, std::int64_t line) {
                            kernel(bundle, factor, cpu.now(to) + line);
                        });
}

Launch find_maxima(Cpu& cpu, Lines lines, const Buffer& x, bool last, const Buffer& maxima,
                   const Buffer& places) {
    return bind_bundles(
        cpu, "line_maxima", lines, {x, maxima, places},
        [=, &cpu, kernel = cpu.kernels().line_maxima, values = data_of(maxima),
         indices = data_of(places)](const simd::LineBundle& bundle, std::int64_t line) {
            kernel(bundle, last, place_in(cpu.now(values), line), place_in(cpu.now(indices), line));
        });
}

Launch softmax_lines(Cpu& cpu, Lines lines, bool log, const Buffer& x, const Buffer& y) {
    return bind_bundles(cpu, "softmax", lines, {x, y},
                        [=, &cpu, kernel = cpu.kernels().softmax, from = data_of(x),
                         to = data_of(y)](const simd::LineBundle& bundle, std::int64_t) {
                            kernel(bundle, log, cpu.now(to) + (bundle.x - cpu.now(from)));
                        });
}

Launch standardize_rows(Cpu& cpu, Rows rows, float epsilon, const Buffer& x, const Buffer& y) {
    return cpu.bind_pieces("standardize", rows.count, rows.length, 0, {x, y},
                           [=, &cpu, kernel = cpu.kernels().standardize, from = data_of(x),
                            to = data_of(y)](std::int64_t first, std::int64_t end, float*) {
                               for (std::int64_t row = first; row < end; ++row)
                                   kernel(cpu.now(from) + row * rows.length, epsilon,
                                          cpu.now(to) + row * rows.length, rows.length);
                           });
}

}  // namespace espalier
