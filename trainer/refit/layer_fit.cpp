#include "trainer/refit/layer_fit.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels_cl/train/wide_solver.h"

namespace espalier {
namespace {

/// Of the mean variance, added to each input's. A channel that seldom fires would otherwise get
/// huge weights from its few values.
constexpr double least_variance = 0.003;

/// The damping is the first, and more for each weight that a patch must settle, and for each
/// channel that a sample must.
constexpr double least_damping = 0.001;
constexpr double damping_a_weight = 0.1;
constexpr double damping_a_channel = 0.15;

/// A low penalty lets the zeros move freely, and a high one makes them settle.
struct Phase {
    float penalty;
    int steps;
};

std::vector<Phase> phases_of(Search search) {
    if (search == Search::rough) return {{0.5F, 4}};
    if (search == Search::steady) return {{0.5F, 55}};
    return {{0.2F, 30}, {0.5F, 15}, {1.5F, 10}};
}

double dot(const float* left, const float* right, std::int64_t count) {
    // Four sums do not wait for each other.
    std::array<double, 4> sums{};
    std::int64_t i = 0;
    for (; i + 4 <= count; i += 4) {
        for (int lane = 0; lane < 4; ++lane) sums[lane] += left[i + lane] * right[i + lane];
    }
    for (; i < count; ++i) sums[0] += left[i] * right[i];
    return sums[0] + sums[1] + sums[2] + sums[3];
}

bool is_finite(const Stack& stack) {
    return std::ranges::all_of(stack.values, [](float value) { return std::isfinite(value); });
}

void keep_live(const Mask& mask, Stack& stack) {
    for (std::size_t i = 0; i < mask.size(); ++i)
        stack.values[i] = mask[i] != 0 ? stack.values[i] : 0;
}

[[noreturn]] void refuse_values() {
    throw InputError(
        "what it reads or makes is not finite, or is too large to fit\n"
        "  check data.scale, data.mean and data.std against what the model was trained with");
}

}  // namespace

LayerFit::LayerFit(Device& device, Covariance covariance, const std::vector<float>& old_weights,
                   std::vector<double> importance, std::vector<double> spreads, const Mask& mask,
                   Evidence evidence, Observer& observer)
    : device_(device),
      observer_(observer),
      covariance_(std::move(covariance)),
      importance_(std::move(importance)),
      mask_(mask),
      spreads_(std::move(spreads)),
      weights_(covariance_.cross) {
    scale_inputs(old_weights);
    if (!is_finite(covariance_.inputs) || !is_finite(covariance_.cross)) refuse_values();
    damp_channels(evidence);
    solve_dense(evidence.patches);
    restart(mask);
}

void LayerFit::restart(const Mask& mask) {
    mask_ = mask;
    std::ranges::fill(dual_.values, 0);
    weights_ = best_;
    keep_live(mask_, weights_);
    share_ = static_cast<double>(std::ranges::count(mask, 0)) / static_cast<double>(mask.size());
}

/// An input that no filter reads is taken out, so that the dense solution is exact without it.
void LayerFit::scale_inputs(const std::vector<float>& old_weights) {
    Stack& inputs = covariance_.inputs;
    const std::int64_t size = inputs.rows;
    weights_.values = old_weights;
    keep_live(mask_, weights_);
    double mean = 0;
    for (std::int64_t i = 0; i < inputs.count * size; ++i) {
        // Among constants, a variance is only the error of the sums.
        mean += std::max(inputs.row(0, i)[i % size], 0.0F) +
                1e-6 * std::pow(covariance_.input_means[i], 2);
    }
    mean = std::max(mean / static_cast<double>(inputs.count * size), 1e-30);
    for (std::int64_t group = 0; group < inputs.count; ++group) {
        std::vector<float> factors(size);
        for (std::int64_t j = 0; j < size; ++j) {
            scales_.push_back(static_cast<float>(
                std::sqrt(std::max(inputs.row(group, j)[j], 0.0F) + least_variance * mean)));
        }
        const float* scales = &scales_[group * size];
        for (std::int64_t filter = 0; filter < weights_.rows; ++filter) {
            const std::uint8_t* live = &mask_[(group * weights_.rows + filter) * size];
            for (std::int64_t j = 0; j < size; ++j) {
                if (live[j] != 0) factors[j] = 1 / scales[j];
                weights_.row(group, filter)[j] *= scales[j];
            }
        }
        for (std::int64_t filter = 0; filter < weights_.rows; ++filter) {
            float* cross = covariance_.cross.row(group, filter);
            for (std::int64_t j = 0; j < size; ++j) cross[j] *= factors[j];
        }
        for (std::int64_t i = 0; i < size; ++i) {
            float* row = inputs.row(group, i);
            for (std::int64_t j = 0; j < size; ++j) row[j] = row[j] * factors[i] * factors[j];
        }
    }
}

/// What a channel has all over a sample is seen once for each sample, however many patches there
/// are. The sum of its taps answers to that, and so is held closer to the old one.
void LayerFit::damp_channels(const Evidence& evidence) {
    Stack& inputs = covariance_.inputs;
    const std::int64_t taps = evidence.taps;
    const std::int64_t channels = inputs.rows / taps;
    const auto damping =
        static_cast<float>(damping_a_channel * static_cast<double>(channels) / evidence.samples);
    for (std::int64_t group = 0; group < inputs.count; ++group) {
        for (std::int64_t first = 0; first < inputs.rows; first += taps) {
            const auto add = [&](float* row, float value) {
                for (float& each : std::span(row + first, taps)) each += damping * value;
            };
            for (std::int64_t i = first; i < first + taps; ++i) add(inputs.row(group, i), 1);
            for (std::int64_t filter = 0; filter < weights_.rows; ++filter) {
                const float* old = weights_.row(group, filter) + first;
                const float sum = std::accumulate(old, old + taps, 0.0F);
                add(covariance_.cross.row(group, filter), sum);
                spreads_[group * weights_.rows + filter] += damping * sum * sum;
            }
        }
    }
}

/// Rounding can leave H a little short of positive. More damping mends that.
void LayerFit::solve_dense(double patches) {
    Stack& inputs = covariance_.inputs;
    auto damping = static_cast<float>(
        least_damping + damping_a_weight * static_cast<double>(inputs.rows) / patches);
    for (int attempt = 0; attempt < 4; ++attempt, damping *= 10) {
        Stack pulled = covariance_.cross;
        for (std::size_t i = 0; i < pulled.values.size(); ++i)
            pulled.values[i] += damping * weights_.values[i];
        std::optional<Stack> best = divided(std::move(pulled), inputs, damping);
        if (!best || !is_finite(*best)) continue;
        best_ = std::move(*best);
        for (std::int64_t i = 0; i < inputs.count * inputs.rows; ++i)
            inputs.row(0, i)[i % inputs.rows] += damping;
        for (std::int64_t filter = 0; filter < std::ssize(spreads_); ++filter) {
            const float* old = weights_.row(0, filter);
            spreads_[filter] += damping * dot(old, old, inputs.rows);
        }
        return;
    }
    refuse_values();
}

void LayerFit::prune(Projection& projection, double share, Search search) {
    constexpr double ramp_steps = 20;
    constexpr float first_shrink = 0.7F;
    constexpr float shrinking_steps = 45;
    const bool rough = search == Search::rough;
    const double rise = rough ? 0 : std::max(share - share_, 0.0);
    const BlockLists blocks = device_.wide() ? projection.lists() : BlockLists{};
    float done = 0;
    for (const Phase& phase : phases_of(search)) {
        set_penalty(phase.penalty);
        std::vector<AdmmStep> queued;
        for (int i = 0; i < phase.steps; ++i) {
            observer_.throw_if_stopped();
            const double left = std::max(0.0, 1 - ++done / ramp_steps);
            const double now = share - rise * left * left * left;
            const float shrink =
                rough ? 0 : first_shrink * std::max(0.0F, 1 - done / shrinking_steps);
            if (device_.wide()) {
                queued.push_back({projection.weights_to_prune(now), shrink});
            } else {
                step(projection, now, shrink);
            }
        }
        if (queued.empty()) continue;
        mask_ = take_admm_steps(device_,
                                {inverse_->on_device(),
                                 blocks,
                                 best_.values,
                                 {importance_.begin(), importance_.end()},
                                 penalty_},
                                queued, weights_.values, dual_.values);
    }
    share_ = share;
}

void LayerFit::set_penalty(float penalty) {
    if (penalty == penalty_) return;
    if (dual_.values.empty()) dual_ = pull_ = Stack(best_.count, best_.rows, best_.columns);
    for (float& value : dual_.values) value *= penalty_ / penalty;
    penalty_ = penalty;
    inverse_.reset();
    const std::optional<Stack> inverted = inverse(covariance_.inputs, penalty);
    if (!inverted) refuse_values();
    inverse_.emplace(device_, *inverted, best_.rows);
}

/// With Z the weights that have zeros, and U the dual:
///   W = best + penalty (Z - U - best) (A + penalty I)^-1,  Z = prune(W + U),  U = W + U - Z
/// Z is also shrunk, the more the nearer it is to being pruned. Of two inputs that say the same,
/// the larger weight then takes over from the smaller, where otherwise both would stay.
void LayerFit::step(Projection& projection, double share, float shrink) {
    std::vector<float>& z = weights_.values;
    std::vector<float>& u = dual_.values;
    for (std::size_t i = 0; i < z.size(); ++i) pull_.values[i] = z[i] - u[i] - best_.values[i];
    inverse_->multiply(pull_, moved_);
    std::vector<float>& worth = pull_.values;
    for (std::size_t filter = 0, i = 0; filter < importance_.size(); ++filter) {
        const auto importance = static_cast<float>(importance_[filter]);
        for (const std::size_t end = i + best_.columns; i < end; ++i) {
            u[i] += best_.values[i] + penalty_ * moved_.values[i];
            worth[i] = importance * u[i] * u[i];
        }
    }
    mask_ = projection.prune(worth, share);
    if (shrink > 0) projection.nearness(worth);
    for (std::size_t i = 0; i < z.size(); ++i) {
        z[i] = u[i] * static_cast<float>(mask_[i]) * (1 - shrink * worth[i]);
        u[i] -= z[i];
    }
}

/// That is w B^-1 w' for the channel's weights w, where B is its block on the diagonal of A^-1.
std::vector<double> LayerFit::channel_costs(std::int64_t taps) const {
    const std::optional<Stack> inverted = inverse(covariance_.inputs, 0);
    if (!inverted) refuse_values();
    std::vector<double> costs;
    for (std::int64_t first = 0; first < best_.columns; first += taps) {
        Stack block(best_.count, taps, taps);
        Stack own(best_.count, best_.rows, taps);
        for (std::int64_t i = 0; i < best_.count * taps; ++i)
            std::copy_n(inverted->row(i / taps, first + i % taps) + first, taps, block.row(0, i));
        for (std::int64_t filter = 0; filter < std::ssize(importance_); ++filter)
            std::copy_n(best_.row(0, filter) + first, taps, own.row(0, filter));
        const std::optional<Stack> solved = divided(own, std::move(block), 0);
        if (!solved) refuse_values();
        double& cost = costs.emplace_back();
        for (std::int64_t filter = 0; filter < std::ssize(importance_); ++filter)
            cost += importance_[filter] * dot(own.row(0, filter), solved->row(0, filter), taps);
    }
    return costs;
}

void LayerFit::drop_channel(std::int64_t channel, std::int64_t taps) {
    for (std::int64_t at = channel * taps; at < std::ssize(mask_); at += best_.columns) {
        std::fill_n(&mask_[at], taps, 0);
        std::fill_n(&weights_.values[at], taps, 0.0F);
    }
}

void LayerFit::times_curvature(const Stack& change, Stack& product) {
    if (!curvature_) curvature_.emplace(device_, covariance_.inputs, best_.rows);
    curvature_->multiply(change, product);
}

Stack LayerFit::displacement() const {
    Stack change = weights_;
    for (std::size_t i = 0; i < change.values.size(); ++i) change.values[i] -= best_.values[i];
    return change;
}

void LayerFit::settle() {
    if (weights_.values == best_.values) return;
    inverse_.reset();
    penalty_ = 0;
    Stack slope;
    times_curvature(displacement(), slope);
    keep_live(mask_, slope);
    constexpr int steps = 15;
    if (device_.wide()) {
        take_conjugate_steps(device_, curvature_->on_device(), mask_, slope.values, steps,
                             weights_.values);
    } else {
        descend(std::move(slope), steps);
    }
    if (!is_finite(weights_)) refuse_values();
}

void LayerFit::descend(Stack slope, int steps) {
    const std::int64_t size = best_.columns;
    Stack direction = slope;
    Stack bent;
    for (int step = 0; step < steps; ++step) {
        observer_.throw_if_stopped();
        times_curvature(direction, bent);
        keep_live(mask_, bent);
        for (std::int64_t filter = 0; filter < std::ssize(importance_); ++filter) {
            float* r = slope.row(0, filter);
            float* p = direction.row(0, filter);
            const float* q = bent.row(0, filter);
            const double before = dot(r, r, size);
            const double curve = dot(p, q, size);
            if (before <= 0 || curve <= 0) continue;
            const auto length = static_cast<float>(before / curve);
            float* w = weights_.row(0, filter);
            for (std::int64_t j = 0; j < size; ++j) {
                w[j] -= length * p[j];
                r[j] -= length * q[j];
            }
            const auto kept = static_cast<float>(dot(r, r, size) / before);
            for (std::int64_t j = 0; j < size; ++j) p[j] = r[j] + kept * p[j];
        }
    }
}

std::vector<float> LayerFit::spread_weights() {
    // A filter that has lost more than this makes mostly noise.
    constexpr double most = 2;
    std::vector<float> scaled = weights();
    times_curvature(weights_, moved_);
    for (std::int64_t filter = 0; filter < std::ssize(spreads_); ++filter) {
        const double spread = dot(weights_.row(0, filter), moved_.row(0, filter), best_.columns);
        if (spread <= 0 || spread >= spreads_[filter]) continue;
        const double factor = std::min(std::sqrt(spreads_[filter] / spread), most);
        for (float& weight : std::span(&scaled[filter * best_.columns], best_.columns))
            weight *= static_cast<float>(factor);
    }
    return scaled;
}

std::vector<float> LayerFit::weights() const {
    Stack unscaled = weights_;
    for (std::int64_t filter = 0; filter < std::ssize(importance_); ++filter) {
        const float* scales = &scales_[filter / best_.rows * best_.columns];
        for (std::int64_t j = 0; j < best_.columns; ++j) unscaled.row(0, filter)[j] /= scales[j];
    }
    keep_live(mask_, unscaled);  // No zero is -0.
    return std::move(unscaled.values);
}

std::vector<double> LayerFit::biases(const std::vector<float>& weights) const {
    std::vector<double> biases = covariance_.output_means;
    for (std::int64_t filter = 0; filter < std::ssize(biases); ++filter) {
        const double* means = &covariance_.input_means[filter / best_.rows * best_.columns];
        biases[filter] -=
            std::inner_product(means, means + best_.columns, &weights[filter * best_.columns], 0.0);
    }
    return biases;
}

double LayerFit::error() {
    if (weights_.values == best_.values) return 0;
    const Stack change = displacement();
    times_curvature(change, moved_);
    double error = 0;
    double variance = 0;
    for (std::int64_t filter = 0; filter < std::ssize(importance_); ++filter) {
        error +=
            importance_[filter] * dot(change.row(0, filter), moved_.row(0, filter), best_.columns);
        variance += importance_[filter] * covariance_.variances[filter];
    }
    return error > 0 ? error / std::max(variance, error) : 0;
}

}  // namespace espalier
