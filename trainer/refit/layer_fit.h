// The least-squares problem of one layer, and its solution with zeros.
//
// With H the covariance of the patches, G that of the wanted sums with them, and V the old weights,
// a filter w has the error  w H w' - 2 G w' + (w - V) D (w - V)',  but for a constant. D is the
// damping. Each input is first scaled to about unit variance, so a weight's size says how much it
// adds to the sum. The error is least at `best`, and grows as (w - best) A (w - best)', where
// A = H + D.
#pragma once

#include "base/observer.h"
#include "sparsity/pruning/projection.h"
#include "trainer/refit/covariance.h"

namespace espalier {

/// How much a covariance has to go by, less what only repeats. The less, the more is damped.
struct Evidence {
    double patches = 1;
    double samples = 1;
    /// The inputs that belong to one channel.
    std::int64_t taps = 1;
};

/// How the zeros are searched for. A `rough` search is many times as quick as the others, which
/// differ in ADMM's penalty.
enum class Search { rough, steady, rising };

class LayerFit {
public:
    /// `importance` weighs each filter's error, and `spreads` are the variances of the source's
    /// sums. What `mask` has pruned stays so. Throws InputError if a value is not finite.
    LayerFit(Device& device, Covariance covariance, const std::vector<float>& old_weights,
             std::vector<double> importance, std::vector<double> spreads, const Mask& mask,
             Evidence evidence, Observer& observer);

    /// Chooses the zeros and the weights together, by ADMM. It may be called again with a higher
    /// share.
    void prune(Projection& projection, double share, Search search);

    /// Forgets all pruning but that of `mask`, which it was made with.
    void restart(const Mask& mask);

    /// For each input channel of a group: what the error would grow by if it alone went, and the
    /// others made up for it. Each has that many `taps`.
    std::vector<double> channel_costs(std::int64_t taps) const;
    void drop_channel(std::int64_t channel, std::int64_t taps);

    /// Solves for the weights that the mask leaves, by conjugate gradients.
    void settle();

    const Mask& mask() const { return mask_; }
    std::vector<float> weights() const;
    /// Least squares makes sums that vary less than those wanted, so fewer get past a ReLU, and
    /// that compounds from layer to layer. These weights are scaled up to vary as the source's do.
    std::vector<float> spread_weights();
    /// For each filter, what must be added to the sums of those weights.
    std::vector<double> biases(const std::vector<float>& weights) const;

    /// What the zeros add to the error, over the variance of the wanted sums.
    double error();

private:
    void scale_inputs(const std::vector<float>& old_weights);
    void damp_channels(const Evidence& evidence);
    void solve_dense(double patches);
    void set_penalty(float penalty);
    /// These two make only their products on the device. A GPU would idle between those, and so
    /// takes the whole steps of wide_solver.h.
    void step(Projection& projection, double share, float shrink);
    void descend(Stack slope, int steps);
    /// `change` times A.
    void times_curvature(const Stack& change, Stack& product);
    /// The weights less `best_`.
    Stack displacement() const;

    Device& device_;
    Observer& observer_;
    /// Scaled, and with the damping added.
    Covariance covariance_;
    std::vector<double> importance_;
    Mask mask_;
    /// For each input of each group, what its weights are multiplied by here.
    std::vector<float> scales_;
    /// For each filter, the variance of the source's sums, and what the damping adds to that.
    std::vector<double> spreads_;
    Stack best_;
    Stack weights_;
    std::optional<Multiplier> curvature_;

    // ADMM's own.
    float penalty_ = 0;
    std::optional<Multiplier> inverse_;
    Stack dual_;
    Stack pull_;
    Stack moved_;
    double share_ = 0;
};

}  // namespace espalier
