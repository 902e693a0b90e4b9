#include "trainer/step/optimizer.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace espalier {

namespace {

double scheduled_rate(const OptimizerSettings& settings, std::int64_t iteration,
                      std::int64_t iterations) {
    const double done = static_cast<double>(iteration) / static_cast<double>(iterations);
    switch (settings.lr_schedule) {
        case RateSchedule::constant:
            break;
        case RateSchedule::linear:
            return settings.lr * (1 - done);
        case RateSchedule::cosine:
            return settings.lr * (1 + std::cos(std::numbers::pi * done)) / 2;
        case RateSchedule::multistep: {
            const auto passed = std::ranges::count_if(
                settings.milestones,
                [&](std::int64_t milestone) { return milestone <= iteration; });
            return settings.lr * std::pow(settings.gamma, passed);
        }
        case RateSchedule::poly:
            return settings.lr * std::pow(1 - done, settings.power);
        case RateSchedule::step:
            return settings.lr * std::pow(settings.gamma, iteration / settings.step_size);
        case RateSchedule::inv:
            return settings.lr *
                   std::pow(1 + settings.gamma * static_cast<double>(iteration), -settings.power);
        case RateSchedule::sigmoid:
            return settings.lr /
                   (1 + std::exp(-settings.gamma *
                                 static_cast<double>(iteration - settings.step_size)));
    }
    return settings.lr;
}

}  // namespace

double rate_at(const OptimizerSettings& settings, std::int64_t iteration, std::int64_t iterations) {
    const double rate = scheduled_rate(settings, iteration, iterations);
    if (iteration >= settings.warmup_iter) return rate;
    return std::lerp(settings.warmup_lr, rate,
                     static_cast<double>(iteration) / static_cast<double>(settings.warmup_iter));
}

Update update_at(const OptimizerSettings& settings, std::int64_t iteration,
                 std::int64_t iterations) {
    const auto decay_under = [&](Regularization kind) {
        return static_cast<float>(settings.regularization == kind ? settings.weight_decay : 0);
    };
    return {
        .rate = static_cast<float>(rate_at(settings, iteration, iterations)),
        .beta1 = static_cast<float>(settings.type == OptimizerType::sgd ? settings.momentum
                                                                        : settings.beta1),
        .beta2 = static_cast<float>(settings.beta2),
        .complement1 = static_cast<float>(1 - settings.beta1),
        .complement2 = static_cast<float>(1 - settings.beta2),
        .correction1 = static_cast<float>(1 - std::pow(settings.beta1, iteration + 1)),
        .correction2 = static_cast<float>(1 - std::pow(settings.beta2, iteration + 1)),
        .epsilon = static_cast<float>(settings.eps),
        .l2 = decay_under(Regularization::l2),
        .l1 = decay_under(Regularization::l1),
        .decoupled = settings.type == OptimizerType::adamw ? 1 : 0,
        .nesterov = settings.nesterov ? 1 : 0,
        .clip_norm = static_cast<float>(settings.clip_norm.value_or(0)),
    };
}

}  // namespace espalier
