// The launches of batch norm in training, which layers.h declares.
#include "kernels_cl/train/batch_norm.cl.h"

#include <algorithm>

#include "kernels_cl/train/layers.h"

namespace espalier {
namespace {

/// Two sums for each piece of each channel, on the host.
struct PieceSums {
    Rows channels;
    std::int64_t pieces;
    std::vector<float> values = std::vector<float>(2 * channels.count * pieces);

    /// Calls `visit(channel, how many values the piece has, first sum, second sum)`.
    void for_each(const auto& visit) {
        const std::int64_t usual = channels.length / pieces;
        for (std::int64_t i = 0; i < channels.count * pieces; ++i) {
            const std::int64_t count =
                i % pieces + 1 < pieces ? usual : channels.length - usual * (pieces - 1);
            visit(i / pieces, static_cast<double>(count), values[2 * i], values[2 * i + 1]);
        }
    }
};

/// Gives each piece the sums that it would have if it were just like the whole batch. The kernel
/// that follows then needs to know nothing of other devices. The second sums are squares about the
/// piece's mean if they are `moments`, and otherwise simply add up.
void level_with_other_parts(PieceSums& sums, bool moments, const BatchPart& part) {
    std::vector<double> totals(2 * sums.channels.count + 1);
    totals.back() = static_cast<double>(sums.channels.length);
    sums.for_each([&](std::int64_t channel, double count, double first, double second) {
        totals[2 * channel] += first;
        totals[2 * channel + 1] += second + (moments ? first * first / count : 0);
    });
    part.add_up(totals);
    sums.for_each([&](std::int64_t channel, double count, float& first, float& second) {
        const double mean = totals[2 * channel] / totals.back();
        const double other = totals[2 * channel + 1] / totals.back();
        first = static_cast<float>(count * mean);
        second = static_cast<float>(count * (moments ? std::max(other - mean * mean, 0.0) : other));
    });
}

/// A large GPU needs more teams than a layer has channels, so several share each.
class NormPieces {
public:
    NormPieces(Device& device, Rows channels, const BatchNormBuffers& buffers)
        : device_(device), channels_(channels), part_(buffers.fixed ? BatchPart{} : buffers.part) {
        constexpr std::int64_t teams_a_unit = 8;
        constexpr std::int64_t least_values = std::int64_t{8} * shared::WIDE_TEAM;
        constexpr std::int64_t most_pieces = 64;
        const std::int64_t pieces =
            std::min({teams_a_unit * device.info().compute_units / channels.count,
                      channels.length / least_values, most_pieces});
        grid_ = {.x = channels.count, .y = device.wide() && pieces > 1 ? pieces : 1, .teams = true};
        if (grid_.y > 1 || !part_.is_whole())
            sums_ = device.workspace(2 * channels.count * grid_.y);
    }

    /// Empty if one kernel does all.
    const Buffer& sums() const { return sums_; }

    Launch bind(const char* kernel, std::vector<Argument> arguments) const {
        return device_.bind(batch_norm_cl, kernel, Defines().set("PARTED", sums_ ? 1 : 0), grid_,
                            std::move(arguments));
    }

    /// `first` makes the sums, and `last` reads them.
    Launch joined(const Launch& first, bool moments, const Launch& last) const {
        if (part_.is_whole()) return in_sequence(last.name, {first, last});
        const auto host = std::make_shared<PieceSums>(PieceSums{channels_, grid_.y});
        const auto exchange = [&device = device_, sums = sums_, part = part_, host, moments] {
            device.read(sums, host->values);
            level_with_other_parts(*host, moments, part);
            device.write(sums, host->values);
        };
        return in_sequence(last.name, {first, {"", exchange}, last});
    }

private:
    Device& device_;
    Rows channels_;
    BatchPart part_;
    Grid grid_;
    Buffer sums_;
};

}  // namespace

Launch batch_norm(Device& device, Rows channels, const BatchNorm& norm,
                  const BatchNormBuffers& buffers, const AfterNorm& after, const Buffer& x,
                  const Buffer& y) {
    const NormPieces pieces(device, channels, buffers);
    const BatchPart& part = buffers.part;
    const auto freedom =
        static_cast<float>(static_cast<double>(channels.length * part.batch - part.samples) /
                           static_cast<double>(part.batch));
    Launch last = pieces.bind("batch_norm",
                              {x, buffers.scale, buffers.bias, buffers.mean, buffers.variance,
                               buffers.saved, after.residual, y, pieces.sums(), channels.length,
                               norm.epsilon, norm.momentum, freedom, after.relu, buffers.fixed});
    if (!pieces.sums() || buffers.fixed) return last;
    return pieces.joined(pieces.bind("piece_moments", {x, pieces.sums(), channels.length}), true,
                         last);
}

Launch batch_norm_gradient(Device& device, Rows channels, const BatchNormBuffers& buffers,
                           const AfterNorm& after, const Buffer& x, const Buffer& y,
                           const NormGradients& gradients) {
    const NormPieces pieces(device, channels, buffers);
    const Buffer output = after.relu && after.residual ? y : Buffer{};
    const std::vector<Argument> common{
        x,      gradients.y,   buffers.scale, buffers.bias,    buffers.saved,
        output, gradients.sum, pieces.sums(), channels.length, after.relu};
    std::vector<Argument> all = common;
    all.insert(all.end(), {gradients.scale, gradients.bias, gradients.x, buffers.fixed});
    Launch last = pieces.bind("batch_norm_gradient", std::move(all));
    if (!pieces.sums()) return last;
    return pieces.joined(pieces.bind("piece_gradients", common), false, last);
}

}  // namespace espalier
