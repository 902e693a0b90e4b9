#include "pipeline/compress/standings.h"

#include <algorithm>
#include <cmath>

#include "pipeline/compress/judge.h"

namespace espalier {

double Standings::pace(const Attempt& attempt) {
    if (!attempt.trial.drop || (attempt.config.exported.in_halves() && attempt.kept == 0)) return 0;
    if (attempt.trial.speed) return attempt.trial.speed->speedup;
    return (attempt.config.exported.quantizes() ? 2 : 1) / attempt.trial.work;
}

bool Standings::is_accurate(const Attempt& attempt) const {
    if (!attempt.done || !attempt.trial.drop) return false;
    if (attempt.kept < least_kept(goal)) return false;
    if (attempt.verdict && goal.max_drop && attempt.verdict->value > *goal.max_drop) return false;
    return attempt.trial.drop->value <=
           goal.max_drop.value_or(INFINITY) * (attempt.loss > 0 ? room : 1);
}

bool Standings::is_fast(const TrialSpeed& speed, double slack) const {
    return speed.speedup >= slack * goal.speedup.value_or(0) &&
           slack * speed.p95_ms <= goal.budget_ms.value_or(INFINITY);
}

bool Standings::is_fast(const Attempt& attempt) const {
    return attempt.trial.speed && is_fast(*attempt.trial.speed);
}

std::size_t Standings::nearest_for_speed() const {
    const auto key = [&](const Attempt& attempt) {
        return is_fast(attempt) ? std::pair(0, attempt.trial.drop->value)
                                : std::pair(1, -pace(attempt));
    };
    // What changes nothing loses nothing, whatever another's luck.
    return is_fast(attempts[0]) ? 0
                                : std::ranges::min_element(attempts, {}, key) - attempts.begin();
}

std::vector<std::size_t> Standings::ranking() const {
    if (!goal.max_drop) return {nearest_for_speed()};
    const auto worth = [&](std::size_t i) {
        const Attempt& attempt = attempts[i];
        return pace(attempt) / (attempt.kind == Attempt::source ? 1 : least_gain) /
               (attempt.loss > 0 ? least_gain : 1);
    };
    std::vector<std::size_t> order;
    for (std::size_t i = 1; i < attempts.size(); ++i) {
        if (is_accurate(attempts[i]) && worth(i) > worth(0)) order.push_back(i);
    }
    std::ranges::stable_sort(order, std::greater{}, worth);
    order.push_back(0);
    return order;
}

}  // namespace espalier
