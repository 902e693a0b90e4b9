#include "kernels_cl/train/layers.h"

#include "base/arithmetic.h"
#include "kernels_cl/train/batch_norm.cl.h"
#include "kernels_cl/train/dropout.cl.h"
#include "kernels_cl/train/elementwise_gradient.cl.h"
#include "kernels_cl/train/line_gradients.cl.h"
#include "kernels_cl/train/relu_gradient.cl.h"
#include "kernels_cl/train/standardize_gradient.cl.h"

namespace espalier {
namespace {

/// A large GPU needs more teams than a layer has channels, so several share each.
class NormPieces {
public:
    NormPieces(Device& device, Rows channels) : device_(device) {
        constexpr std::int64_t teams_a_unit = 8;
        constexpr std::int64_t least_values = std::int64_t{8} * shared::WIDE_TEAM;
        constexpr std::int64_t most_pieces = 64;
        const std::int64_t pieces =
            std::min({teams_a_unit * device.info().compute_units / channels.count,
                      channels.length / least_values, most_pieces});
        grid_ = {.x = channels.count, .teams = true};
        if (!device.wide() || pieces < 2) return;
        grid_.y = pieces;
        sums_ = device.workspace(2 * channels.count * pieces);
    }

    /// Empty if one team takes each channel.
    const Buffer& sums() const { return sums_; }

    Launch bind(const char* kernel, std::vector<Argument> arguments) const {
        return device_.bind(batch_norm_cl, kernel, Defines().set("PARTED", sums_ ? 1 : 0), grid_,
                            std::move(arguments));
    }

private:
    Device& device_;
    Grid grid_;
    Buffer sums_;
};

}  // namespace

Launch batch_norm(Device& device, Rows channels, const BatchNorm& norm,
                  const BatchNormBuffers& buffers, const AfterNorm& after, const Buffer& x,
                  const Buffer& y) {
    const NormPieces pieces(device, channels);
    Launch last =
        pieces.bind("batch_norm", {x, buffers.scale, buffers.bias, buffers.mean, buffers.variance,
                                   buffers.saved, after.residual, y, pieces.sums(), channels.length,
                                   norm.epsilon, norm.momentum, after.relu, buffers.fixed});
    if (!pieces.sums() || buffers.fixed) return last;
    return in_sequence(last.name,
                       {pieces.bind("piece_moments", {x, pieces.sums(), channels.length}), last});
}

Launch batch_norm_gradient(Device& device, Rows channels, const BatchNormBuffers& buffers,
                           const AfterNorm& after, const Buffer& x, const Buffer& y,
                           const NormGradients& gradients) {
    const NormPieces pieces(device, channels);
    const Buffer output = after.relu && after.residual ? y : Buffer{};
    const std::vector<Argument> common{
        x,      gradients.y,   buffers.scale, buffers.bias,    buffers.saved,
        output, gradients.sum, pieces.sums(), channels.length, after.relu};
    std::vector<Argument> all = common;
    all.insert(all.end(), {gradients.scale, gradients.bias, gradients.x, buffers.fixed});
    Launch last = pieces.bind("batch_norm_gradient", std::move(all));
    if (!pieces.sums()) return last;
    return in_sequence(last.name, {pieces.bind("piece_gradients", common), last});
}

Launch relu_gradient(Device& device, std::int64_t size, const Buffer& y, const Buffer& dy,
                     const Buffer& dx) {
    const std::int64_t piece = piece_size(device, size, device.lanes());
    return device.bind(relu_gradient_cl, "relu_gradient", {}, {divide_up(size, piece)},
                       {y, dy, dx, size, piece});
}

Launch elementwise_gradient(Device& device, Function function, const std::vector<Operand>& inputs,
                            std::size_t by, const Operand& dy, const Buffer& dx) {
    return bind_walk(device, elementwise_gradient_cl, "elementwise_gradient",
                     {{dx, dy.view}, inputs[0], inputs.size() > 1 ? inputs[1] : Operand{}, dy},
                     {function, by});
}

Launch maxima_gradient(Device& device, Lines lines, const Buffer& places, const Buffer& dy,
                       const Buffer& dx) {
    return bind_lines(device, line_gradients_cl, "maxima_gradient", lines, {places, dy, dx});
}

Launch softmax_gradient(Device& device, Lines lines, bool log, const Buffer& y, const Buffer& dy,
                        const Buffer& dx) {
    return bind_lines(device, line_gradients_cl, "softmax_gradient", lines, {y, dy, dx, log});
}

Launch standardize_gradient(Device& device, Rows rows, float epsilon, const Buffer& x,
                            const Buffer& dy, const Buffer& dx) {
    return device.bind(standardize_gradient_cl, "standardize_gradient", {},
                       {.x = rows.count, .teams = true}, {x, dy, dx, rows.length, epsilon});
}

Launch dropout(Device& device, std::int64_t size, float ratio, const Buffer& seed,
               std::int64_t layer, const Buffer& x, const Buffer& y) {
    const std::int64_t piece = piece_size(device, size, device.lanes());
    return device.bind(dropout_cl, "dropout", {}, {divide_up(size, piece)},
                       {x, y, seed, layer, ratio, size, piece});
}

}  // namespace espalier
