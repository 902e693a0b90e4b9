#include "graph/patches.h"

namespace espalier {
namespace {

/// As `window_sources`, for the axes that `place_transposed` gives.
std::vector<std::int64_t> transposed_sources(const std::vector<WindowAxis>& axes,
                                             std::int64_t position) {
    std::int64_t inner = 1;
    for (const WindowAxis& axis : axes) inner *= axis.input;
    std::vector<std::int64_t> sources{0};
    for (const WindowAxis& axis : axes) {
        inner /= axis.input;
        const std::int64_t place = position / inner % axis.input + axis.pad_begin;
        std::vector<std::int64_t> finer;
        for (const std::int64_t outer : sources) {
            for (std::int64_t tap = 0; tap < axis.kernel; ++tap) {
                const std::int64_t reach = place - tap * axis.dilation;
                const bool hits = outer >= 0 && reach >= 0 && reach % axis.stride == 0 &&
                                  reach / axis.stride < axis.output;
                finer.push_back(hits ? outer * axis.output + reach / axis.stride : in_padding);
            }
        }
        sources = std::move(finer);
    }
    return sources;
}

}  // namespace

std::int64_t groups_of(const Operator& op) {
    return std::visit(
        [](const auto& layer) -> std::int64_t {
            if constexpr (requires { layer.groups; }) return layer.groups;
            return 1;
        },
        op);
}

Patches::Patches(const Operator& op, const Shape& input)
    : transposed_(std::holds_alternative<ConvTranspose>(op)) {
    if (const auto* conv = std::get_if<Conv>(&op)) axes_ = place_window(conv->window, input);
    if (const auto* conv = std::get_if<ConvTranspose>(&op))
        axes_ = place_transposed(conv->window, conv->output_padding, input);
    for (const WindowAxis& axis : axes_) positions_ *= transposed_ ? axis.input : axis.output;
}

void Patches::read(const Tensor& input, std::int64_t sample, std::int64_t position,
                   std::vector<float>& patch) const {
    const std::vector<std::int64_t> sources =
        transposed_ ? transposed_sources(axes_, position) : window_sources(axes_, position);
    const std::int64_t channels = input.shape[1];
    const std::int64_t size = plane_size(input.shape);
    patch.resize(channels * sources.size());
    float* next = patch.data();
    for (std::int64_t channel = 0; channel < channels; ++channel) {
        const float* plane = &input.values[(sample * channels + channel) * size];
        for (const std::int64_t source : sources) *next++ = source < 0 ? 0 : plane[source];
    }
}

}  // namespace espalier
