// What a stage of training asks for. docs/reference/stages.md explains each key.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/names.h"
#include "sparsity/settings.h"

namespace espalier {

enum class OptimizerType { sgd, adam, adamw };
inline constexpr Names<OptimizerType, 3> optimizer_names{{"sgd", "adam", "adamw"}};

/// The rate at iteration i of n is `lr` times:
///   constant   1
///   linear     1 - i/n
///   cosine     (1 + cos(pi i/n)) / 2
///   multistep  `gamma` to the number of `milestones` at or below i
///   poly       (1 - i/n) to the `power`
///   step       `gamma` to the floor(i / `step_size`)
///   inv        (1 + `gamma` i) to the -`power`
///   sigmoid    1 / (1 + exp(-`gamma` (i - `step_size`)))
enum class RateSchedule { constant, linear, cosine, multistep, poly, step, inv, sigmoid };
inline constexpr Names<RateSchedule, 8> rate_schedule_names{
    {"constant", "linear", "cosine", "multistep", "poly", "step", "inv", "sigmoid"}};

/// `weight_decay` multiplies the weight (L2) or its sign (L1). SGD and Adam add that to the
/// gradient; AdamW takes it, times the rate, straight from the weight.
enum class Regularization { l2, l1 };
inline constexpr Names<Regularization, 2> regularization_names{{"l2", "l1"}};

/// `match` is the mean, over the outputs, of the squared difference from the unpruned model's in
/// units of that output's standard deviation; see `matched_parts`. The same mean over some inner
/// tensors is added. Under it batch norm keeps its statistics, and dropout is off.
enum class Loss { cross_entropy, mse, l1, match };
inline constexpr Names<Loss, 4> loss_names{{"cross_entropy", "mse", "l1", "match"}};

/// What a model's outputs hold: scores that decide on classes, or values that count for themselves.
enum class Task { classes, values };
inline constexpr Names<Task, 2> task_names{{"classes", "values"}};

/// A layer's `weight` is its first parameter (batch norm's scale, PReLU's slope), and its `bias`
/// the second.
enum class ParameterKind { all, weight, bias };
inline constexpr Names<ParameterKind, 3> parameter_kind_names{{"all", "weight", "bias"}};

/// Scales the rate and the decay of some parameters. A later entry overrides an earlier one, and a
/// parameter with `lr_mult` 0 does not train.
struct Multipliers {
    /// Names or globs.
    std::vector<std::string> layers;
    ParameterKind parameters = ParameterKind::all;
    std::optional<double> lr_mult;
    std::optional<double> decay_mult;

    bool operator==(const Multipliers&) const = default;
};

struct OptimizerSettings {
    OptimizerType type = OptimizerType::sgd;
    double lr = 0;
    /// `lr: auto`. Until the stage begins, `lr` is then a stand-in above 0.
    bool finds_rate = false;
    RateSchedule lr_schedule = RateSchedule::constant;
    std::vector<std::int64_t> milestones;
    double gamma = 0.1;
    double power = 1;
    std::int64_t step_size = 1;
    /// Over this many iterations the rate rises in a line from `warmup_lr` to the schedule's.
    std::int64_t warmup_iter = 0;
    double warmup_lr = 0;
    double momentum = 0;
    bool nesterov = false;
    double beta1 = 0.9;
    double beta2 = 0.999;
    double eps = 1e-8;
    double weight_decay = 0;
    Regularization regularization = Regularization::l2;
    /// If the gradient of all parameters together is longer than this, it is scaled down to it.
    std::optional<double> clip_norm;
    std::vector<Multipliers> multipliers;

    bool operator==(const OptimizerSettings&) const = default;
};

/// The loss is 1 - `weight` times that of the targets, and `weight` times the same loss against the
/// unpruned model's output. For classes that is `soft_divergence`.
struct Distillation {
    double weight = 0.5;
    double temperature = 2;

    bool operator==(const Distillation&) const = default;
};

/// The parts of refitting that can be left out, to see what each gains.
enum class Ingredient {
    variation,
    reordering,
    shortcuts,
    dense_layers,
    sample_means,
    channel_damping,
    rising_penalty,
    spread
};
inline constexpr Names<Ingredient, 8> ingredient_names{
    {"variation", "reordering", "shortcuts", "dense_layers", "sample_means", "channel_damping",
     "rising_penalty", "spread"}};

struct RefitSettings {
    /// Unset, it goes by the size of the model and of the data.
    std::optional<std::int64_t> samples;
    std::vector<Ingredient> without;

    bool uses(Ingredient ingredient) const { return std::ranges::count(without, ingredient) == 0; }
    bool operator==(const RefitSettings&) const = default;
};

/// Exactly one of `epochs` and `iterations` is above 0, unless the stage refits.
struct StageSettings {
    std::string name;
    std::int64_t epochs = 0;
    std::int64_t iterations = 0;
    std::int64_t batch = 64;
    Loss loss = Loss::cross_entropy;
    OptimizerSettings optimizer;
    std::optional<SparsitySettings> sparsity;
    /// An iteration is one update, from the mean gradient of this many batches.
    std::int64_t accumulate = 1;
    /// Names or globs of layers that do not train. A frozen batch norm keeps its statistics too,
    /// and one that alone reads a frozen layer is frozen with it.
    std::vector<std::string> freeze;
    /// In iterations. At 0, a test follows each epoch, and a checkpoint each test.
    std::int64_t test_every = 0;
    std::int64_t checkpoint_every = 0;
    /// In iterations: how often a line of progress, and each layer's sparsity, are shown. At 0, the
    /// first goes by the clock and the second is not shown.
    std::int64_t display = 0;
    std::int64_t display_sparsity = 0;
    std::optional<Distillation> distill;
    /// By layer: the medians that begin this stage soft. See `softness_left`.
    std::map<std::string, double> softness;
    /// Under `match`, the tensors that are matched besides the outputs.
    std::vector<std::string> inner;
    /// Under `lr: auto`, by constant: a factor on its rate.
    std::map<std::string, double> rate_scales;
    /// Such a stage has `sparsity`, and no settings of training.
    std::optional<RefitSettings> refit;
    /// It makes the model int8, and trains that. So do all later stages, and none of them prunes.
    bool quantizes = false;

    /// At `lr: 0` a stage only prunes.
    bool trains() const { return optimizer.lr > 0; }
    bool has_teacher() const { return loss == Loss::match || distill; }
    bool has_budget() const { return sparsity && sparsity->budget; }
    bool removes_filters() const { return sparsity && sparsity->pattern == Pattern::filters; }
    bool needs_unpruned() const { return has_teacher() || removes_filters(); }

    bool operator==(const StageSettings&) const = default;
};

}  // namespace espalier
