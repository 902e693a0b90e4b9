// What a stage of training asks for. docs/config.md explains each key.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/names.h"
#include "sparsity/settings.h"

namespace espalier {

enum class OptimizerType { sgd, adam, adamw };
inline constexpr Names<OptimizerType, 3> optimizer_names{{"sgd", "adam", "adamw"}};

/// The rate at iteration i of n is `lr` times: 1; 1 - i/n; (1 + cos(pi i/n)) / 2; `gamma` to the
/// number of `milestones` at or below i; (1 - i/n) to the `power`.
enum class RateSchedule { constant, linear, cosine, multistep, poly };
inline constexpr Names<RateSchedule, 5> rate_schedule_names{
    {"constant", "linear", "cosine", "multistep", "poly"}};

/// `weight_decay` multiplies the weight (L2) or its sign (L1). SGD and Adam add that to the
/// gradient; AdamW takes it, times the rate, straight from the weight.
enum class Regularization { l2, l1 };
inline constexpr Names<Regularization, 2> regularization_names{{"l2", "l1"}};

enum class Loss { cross_entropy };
inline constexpr Names<Loss, 1> loss_names{{"cross_entropy"}};

struct OptimizerSettings {
    OptimizerType type = OptimizerType::sgd;
    double lr = 0;
    RateSchedule lr_schedule = RateSchedule::constant;
    std::vector<std::int64_t> milestones;
    double gamma = 0.1;
    double power = 1;
    double momentum = 0;
    double beta1 = 0.9;
    double beta2 = 0.999;
    double eps = 1e-8;
    double weight_decay = 0;
    Regularization regularization = Regularization::l2;

    bool operator==(const OptimizerSettings&) const = default;
};

/// Exactly one of `epochs` and `iterations` is above 0.
struct StageSettings {
    std::string name;
    std::int64_t epochs = 0;
    std::int64_t iterations = 0;
    std::int64_t batch = 64;
    Loss loss = Loss::cross_entropy;
    OptimizerSettings optimizer;
    std::optional<SparsitySettings> sparsity;

    bool operator==(const StageSettings&) const = default;
};

}  // namespace espalier
