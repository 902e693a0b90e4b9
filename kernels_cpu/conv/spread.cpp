#include "kernels_cpu/conv/spread.h"

#include "kernels_cpu/conv/layer.h"

namespace espalier {

Launch spread_taps(Cpu& cpu, const ConvShape& shape, const Buffer& x, const Buffer& weights,
                   const Epilogue& epilogue, const Buffer& y) {
    const ConvCall call{shape, {}, x, {.values = weights}, epilogue, y};
    const auto& [images, down, across] = shape.planes;
    const std::int64_t planes = shape.groups * shape.inputs * images;
    const std::int64_t rows = std::min(down.input, cpu.piece_of(planes * down.input, across.input));
    const simd::SpreadJob job{layer_of(call, x), narrow(weights ? 0 : shape.planes.output_pixels()),
                              narrow(rows)};
    const std::int64_t phases = std::min(across.stride, across.input) + 1;
    return cpu.bind(weights ? "depthwise" : "from_columns", planes * divide_up(down.input, rows),
                    phases * round_up(divide_up(across.input, across.stride), cpu.info().lanes()),
                    buffers_of(call, x), items_of(cpu, cpu.kernels().spread, job));
}

}  // namespace espalier
