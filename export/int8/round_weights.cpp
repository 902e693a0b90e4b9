#include "export/int8/round_weights.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace espalier {
namespace {

/// Of the mean variance. It keeps a weight near its own value where its input hardly varies.
constexpr double damping = 0.01;

float multiple_of(double level, float scale) {
    return level == 0 ? 0 : static_cast<float>(level) * scale;
}

/// The covariance of some of a block's inputs, as L L^T.
class Feedback {
public:
    Feedback(const PatchMoments& inputs, const PatchMoments::Block& block)
        : size_(block.sums.size()), order_(size_), covariance_(size_ * size_) {
        double variance = 0;
        double square = 0;
        for (std::size_t i = 0; i < size_; ++i) {
            for (std::size_t j = 0; j < size_; ++j)
                covariance_[i * size_ + j] = inputs.covariance(block, i, j);
            variance += own(i) = std::max(own(i), 0.0);
            square += inputs.mean(block, i) * inputs.mean(block, i);
        }
        // A likeness that few patches show may be chance, and one among constants is only the error
        // of the sums.
        const auto size = static_cast<double>(size_);
        const double doubt = size / static_cast<double>(inputs.patches());
        const double floor = (damping * variance + 1e-9 * square) / size + 1e-100;
        for (std::size_t i = 0; i < size_; ++i) own(i) = own(i) * (1 + doubt) + floor;
        std::iota(order_.begin(), order_.end(), 0);
        std::ranges::stable_sort(order_, {}, [&](std::size_t i) { return own(i); });
    }

    /// The error's variance is |L^T e|^2, and element i of L^T e has only the errors from i on. So
    /// from the last weight to the first, each is chosen to make its own element least. The inputs
    /// that vary most come last, and have the most weights left to make up for them.
    void round(std::span<float> weights, float scale, double highest_level) {
        std::vector<std::size_t> live;
        std::ranges::copy_if(order_, std::back_inserter(live),
                             [&](std::size_t i) { return weights[i] != 0; });
        if (live != live_) factor(std::move(live));
        const std::size_t count = live_.size();
        std::vector<double> carried(count);
        for (std::size_t i = count; i-- > 0;) {
            const double* row = &lower_[i * count];
            float& weight = weights[live_[i]];
            const double wanted = (weight + carried[i] / row[i]) / scale;
            const float rounded = multiple_of(
                std::clamp(std::nearbyint(wanted), -highest_level, highest_level), scale);
            const double error = static_cast<double>(weight) - rounded;
            for (std::size_t j = 0; j < i; ++j) carried[j] += row[j] * error;
            weight = rounded;
        }
    }

private:
    double& own(std::size_t i) { return covariance_[i * size_ + i]; }

    void factor(std::vector<std::size_t> live) {
        live_ = std::move(live);
        const std::size_t count = live_.size();
        lower_.resize(count * count);
        for (std::size_t i = 0; i < count; ++i) {
            double* row = &lower_[i * count];
            for (std::size_t j = 0; j <= i; ++j) {
                const double* other = &lower_[j * count];
                const double rest = covariance_[live_[i] * size_ + live_[j]] -
                                    std::inner_product(row, row + j, other, 0.0);
                row[j] = j < i ? rest / other[j] : std::sqrt(rest);
            }
        }
    }

    std::size_t size_;
    /// The block's inputs, by rising variance.
    std::vector<std::size_t> order_;
    std::vector<double> covariance_;
    /// Those whose weight was not zero in the last filter, and L for them.
    std::vector<std::size_t> live_;
    std::vector<double> lower_;
};

}  // namespace

void round_to_nearest(Tensor& tensor, const std::vector<float>& scales) {
    const std::size_t run = tensor.values.size() / scales.size();
    for (std::size_t i = 0; i < tensor.values.size(); ++i) {
        const float scale = scales[i / run];
        tensor.values[i] = multiple_of(std::nearbyint(tensor.values[i] / scale), scale);
    }
}

void round_with_feedback(Tensor& weight, const std::vector<float>& scales, int highest_level,
                         const PatchMoments& inputs) {
    const std::size_t filter_size = weight.values.size() / weight.shape[0];
    for (std::size_t index = 0; index < inputs.blocks(0).size(); ++index) {
        const PatchMoments::Block* block = &inputs.blocks(0)[index];
        Feedback feedback(inputs, *block);
        for (std::int64_t filter = 0; filter < weight.shape[0]; ++filter) {
            if (const auto* own = &inputs.blocks(filter)[index]; own != block) {
                block = own;
                feedback = Feedback(inputs, *block);
            }
            feedback.round(
                {&weight.values[filter * filter_size + block->first], block->sums.size()},
                scales[filter % scales.size()], highest_level);
        }
    }
}

std::vector<double> mean_output_error(const Tensor& exact, const Tensor& rounded,
                                      const PatchMoments& inputs) {
    std::vector<double> errors(exact.shape[0]);
    std::size_t at = 0;
    for (std::int64_t filter = 0; filter < exact.shape[0]; ++filter) {
        for (const PatchMoments::Block& block : inputs.blocks(filter)) {
            for (std::size_t i = 0; i < block.sums.size(); ++i, ++at)
                errors[filter] += (exact.values[at] - rounded.values[at]) * inputs.mean(block, i);
        }
    }
    return errors;
}

}  // namespace espalier
