#include "pipeline/compress/pruning_trials.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"
#include "pipeline/compress/recipes.h"
#include "pipeline/compress/rounding_trials.h"
#include "pipeline/compress/standings.h"
#include "pipeline/compress/statistics.h"
#include "pipeline/compress/timetable.h"
#include "pipeline/search/trials.h"

namespace espalier {
namespace {

/// Of `max_drop`, so that most trials that are aimed at it pass.
constexpr double aim = 0.75;
/// With time for this many iterations on labels, every trial trains.
constexpr std::int64_t iterations_to_train_all = 2000;
/// How much more loss a trained model bears than one that is only refitted, as a first guess.
constexpr double mended_by_training = 12;
/// Of the time that is left, since a forecast may be short.
constexpr double last_slot = 0.95;
/// A trial that is aimed at a speed, over that speed.
constexpr double speed_slack = 1.05;
constexpr std::int64_t most_trials_for_speed = 3;

constexpr double sketch_timing_seconds = 0.4;

constexpr const char* out_of_time =
    "there was no time for another trial; more --minutes may find a faster model";

class PruningChooser {
public:
    explicit PruningChooser(Workshop& workshop)
        : workshop_(workshop),
          attempts_(workshop.journal.attempts),
          statistics_(*workshop.journal.statistics),
          form_(attempts_[statistics_.form]),
          standings_{attempts_, workshop.goal},
          timetable_{workshop},
          filter_weight_(surprise(true) / surprise(false)),
          frontier_(frontier_of(statistics_.ladders, false, filter_weight_)) {}

    Proposal choose() {
        if (frontier_.empty()) return {{}, "no pruning makes this model faster on this board"};
        const double left = timetable_.seconds_left();
        const double making =
            timetable_.seconds_to_make(attempt_at(frontier_[frontier_.size() / 4]).config);
        // Filters and then zeros are refitted twice.
        if (left > 4 * making) frontier_ = frontier_of(statistics_.ladders, true, filter_weight_);
        plan_training(making, left);

        const SearchGoal& goal = workshop_.goal;
        const bool has_fast = standings_.is_fast(attempts_[standings_.nearest_for_speed()]);
        const double speed = goal.speedup.value_or(goal.budget_ms.value_or(0));
        const auto aimed = std::ranges::count(attempts_, speed, &Attempt::aimed_at);
        // One that was made for another goal may be faster than it need be.
        const bool is_wanted = goal.max_drop ? !has_fast && aimed == 0
                                             : aimed < (has_fast ? 1 : most_trials_for_speed);
        if (goal.has_speed() && is_wanted) {
            if (making > left) return {{}, out_of_time};
            if (const Pruning* pruning = for_speed(std::pow(speed_slack, real(aimed + 1)))) {
                Proposal proposal = propose(*pruning);
                if (proposal.attempt) proposal.attempt->aimed_at = speed;
                return proposal;
            }
            if (!goal.max_drop)
                return {{}, "even the deepest pruning is not that fast on this board"};
        }
        if (!goal.max_drop) return {};
        if (const Pruning* pruning = for_accuracy()) return propose(*pruning);
        return {{},
                standings_.best().loss > 0
                    ? ""
                    : "pruning does not pay here: what would gain speed loses too much"};
    }

private:
    /// The survey can be far more hopeful about filters than about zeros, or the reverse. This is
    /// how many times its forecast a failed trial of one kind alone has lost; at least 1.
    double surprise(bool of_filters) const {
        double most = 1;
        for (const Attempt& each : attempts_) {
            if (!is_guide(each) || standings_.is_accurate(each) || each.iterations() > 0 ||
                each.filter_loss != (of_filters ? each.loss : 0))
                continue;
            const double lost = each.worst_drop() - std::max(0.0, form_.trial.drop->value);
            most = std::max(most, lost / (statistics_.points_a_loss * each.loss));
        }
        constexpr double greatest = 100;
        return std::min(most, greatest);
    }

    bool is_guide(const Attempt& attempt) const {
        return attempt.kind == Attempt::pruned && attempt.trial.drop &&
               attempt.rival == statistics_.form;
    }

    double loss_of(const auto& pruning) const { return weighed_loss(pruning, filter_weight_); }

    /// Short trials find the depth, and the last and longest makes the most of it.
    void plan_training(double making, double left) {
        constexpr std::array shares{1 / 8.0, 1 / 7.0, 1 / 3.0};
        const auto done =
            static_cast<std::size_t>(std::ranges::count_if(attempts_, [](const Attempt& each) {
                return each.kind == Attempt::pruned && each.iterations() > 0;
            }));
        // After one has diverged the rate is chosen with care, and after two there is no remedy.
        const auto diverged =
            std::ranges::count_if(attempts_, [](const Attempt& each) { return !each.trial.drop; });
        if (!can_learn(workshop_.setting) || diverged > 1) return;
        if (done == 0) {
            const auto all = timetable_.trained(attempt_at(frontier_[0]), left - 3 * making);
            if (!all || all->iterations() < iterations_to_train_all) return;
        }
        slot_ = std::max(left * (done < shares.size() ? shares[done] : 1), 2.5 * making);
        if (2 * *slot_ > left) slot_ = last_slot * left;
    }

    Attempt attempt_at(const Pruning& pruning) const {
        return {Attempt::pruned,
                pruning_recipe(workshop_.setting, form_.config, pruning,
                               workshop_.setting.refit_on(statistics_.refit_samples)),
                std::max(pruning.loss, std::numeric_limits<double>::min()),
                pruning.time,
                pruning.filter_loss,
                0,
                statistics_.form};
    }

    Proposal propose(const Pruning& pruning) const {
        Attempt attempt = attempt_at(pruning);
        const double making = timetable_.seconds_to_make(attempt.config);
        if (making > timetable_.seconds_left()) return {{}, out_of_time};
        if (slot_) {
            // A slot that is too brief to train in is given all the time.
            std::optional<Attempt> trained = timetable_.trained(attempt, *slot_ - making);
            if (!trained)
                trained =
                    timetable_.trained(attempt, last_slot * timetable_.seconds_left() - making);
            if (trained) attempt = std::move(*trained);
        }
        for (const Attempt& earlier : attempts_) {
            if (earlier.rival != attempt.rival || !earlier.trial.drop) continue;
            const double iterations = real(attempt.iterations());
            const bool repeats =
                earlier.loss == attempt.loss && iterations <= 1.25 * real(earlier.iterations());
            const bool is_too_brief =
                slot_ && workshop_.goal.max_drop && 2 * iterations < real(earlier.iterations());
            if (repeats || is_too_brief) return {};
        }
        return {std::move(attempt)};
    }

    /// By timing sketches. Null if none is fast enough.
    const Pruning* for_speed(double slack) {
        const auto is_slow = [&](const Pruning& pruning) {
            Graph model = in_form_to_time(workshop_.sketch(pruning), form_.config.exported);
            return !standings_.is_fast(
                workshop_.time(std::move(model), statistics_.form, sketch_timing_seconds).speed,
                slack);
        };
        workshop_.observer.user().note("timing models of several depths");
        const auto found = std::ranges::partition_point(frontier_, is_slow);
        return found == frontier_.end() ? nullptr : &*found;
    }

    /// What an earlier trial would lose with the training that the next one gets.
    double drop_now(const Attempt& attempt) const {
        const double drop =
            standings_.is_accurate(attempt)
                ? attempt.trial.drop->value
                : std::max(attempt.worst_drop(), *workshop_.goal.max_drop * Standings::room);
        if (!slot_ || attempt.trial.seconds <= 0 || drop <= 0) return drop;
        return drop * std::pow(std::min(1.0, attempt.trial.seconds / *slot_), 0.25);
    }

    /// Null if nothing that is likely to pass would be faster than the best so far.
    const Pruning* for_accuracy() const {
        const Attempt* passed = &form_;
        const Attempt* failed = nullptr;
        for (const Attempt& each : attempts_) {
            if (is_guide(each) && standings_.is_accurate(each) && loss_of(each) > loss_of(*passed))
                passed = &each;
        }
        for (const Attempt& each : attempts_) {
            if (is_guide(each) && loss_of(each) > loss_of(*passed) &&
                (failed == nullptr || loss_of(each) <= loss_of(*failed)))
                failed = &each;
        }
        const double base = std::max(0.0, form_.trial.drop->value);
        const double wanted =
            std::max(aim * *workshop_.goal.max_drop,
                     std::midpoint(base, Standings::room * *workshop_.goal.max_drop));
        const double low = std::max(0.0, drop_now(*passed));
        const bool may_repeat = failed != nullptr && slot_ && *slot_ > 1.5 * failed->trial.seconds;
        double loss =
            (wanted - base) / statistics_.points_a_loss * (slot_ ? mended_by_training : 1);
        if (failed != nullptr) {
            const double along = (wanted - low) / std::max(drop_now(*failed) - low, 1e-9);
            loss = std::lerp(loss_of(*passed), loss_of(*failed),
                             std::clamp(along, passed == &form_ ? 0 : 0.1, may_repeat ? 1 : 0.85));
        } else if (passed != &form_) {
            loss = loss_of(*passed) * std::clamp((wanted - base) / std::max(low - base, 1e-9), 1.0,
                                                 slot_ ? 10.0 : 4.0);
        }

        const auto is_new = [&](const Pruning& each) {
            return each.time * Standings::least_gain * Standings::least_gain <= passed->time;
        };
        const auto first = std::ranges::find_if(frontier_, is_new);
        if (first == frontier_.end()) return nullptr;
        const auto after = std::ranges::upper_bound(
            frontier_, loss * (1 + 1e-9), {}, [&](const Pruning& each) { return loss_of(each); });
        const Pruning& chosen = after > first ? after[-1] : *first;
        // The least step that would gain is still tried, unless it is far past what should pass.
        if (failed != nullptr && loss_of(chosen) >= loss_of(*failed) &&
            !(may_repeat && after > first))
            return nullptr;
        if (loss_of(chosen) > (passed == &form_ && failed == nullptr ? 8 : 2) * loss)
            return nullptr;
        return &chosen;
    }

    Workshop& workshop_;
    const std::vector<Attempt>& attempts_;
    const Statistics& statistics_;
    const Attempt& form_;
    Standings standings_;
    Timetable timetable_;
    double filter_weight_;
    std::vector<Pruning> frontier_;
    /// The seconds that the next trial gets, if it is to train.
    std::optional<double> slot_;
};

}  // namespace

Proposal next_pruning(Workshop& workshop) {
    // A search may be resumed with another goal. Two forms of int8 differ little in their times.
    std::optional<Statistics>& statistics = workshop.journal.statistics;
    const std::size_t form = form_to_prune(workshop);
    const auto numbers_of = [&](std::size_t attempt) {
        const ExportSettings& exported = workshop.journal.attempts[attempt].config.exported;
        return std::pair(exported.quantizes(), exported.in_halves());
    };
    if (statistics && numbers_of(statistics->form) != numbers_of(form)) statistics.reset();
    if (statistics) {
        statistics->form = form;
    } else {
        if (std::string obstacle = measure_statistics(workshop); !obstacle.empty())
            return {{}, std::move(obstacle)};
    }
    return PruningChooser(workshop).choose();
}

std::optional<Attempt> next_extension(Workshop& workshop) {
    constexpr double most_to_mend = 2.5;
    const std::vector<Attempt>& attempts = workshop.journal.attempts;
    const SearchGoal& goal = workshop.goal;
    const Standings standings{attempts, goal};
    const auto is_near_miss = [&](std::size_t i) {
        const Attempt& each = attempts[i];
        const auto extends_it = [&](const Attempt& other) {
            return other.kind == Attempt::extended && other.parent == i;
        };
        if (each.kind == Attempt::source || each.kind == Attempt::extended || !each.trial.drop ||
            std::ranges::any_of(attempts, extends_it))
            return false;
        if (each.config.exported.in_halves() && each.config.stages.empty()) return false;
        if (!goal.max_drop)
            return i == standings.nearest_for_speed() && standings.is_fast(each) && each.loss > 0;
        return !standings.is_accurate(each) &&
               each.trial.drop->value <= most_to_mend * *goal.max_drop &&
               Standings::pace(each) > Standings::least_gain * Standings::pace(standings.best());
    };
    std::optional<std::size_t> nearest;
    for (std::size_t i = 0; i < attempts.size(); ++i) {
        if (is_near_miss(i) &&
            (!nearest || attempts[i].trial.drop->value < attempts[*nearest].trial.drop->value))
            nearest = i;
    }
    if (!nearest) return std::nullopt;
    const Attempt& parent = attempts[*nearest];
    const Timetable timetable{workshop};
    return timetable.trained({Attempt::extended, parent.config, parent.loss, parent.time,
                              parent.filter_loss, *nearest, parent.rival},
                             last_slot * timetable.seconds_left() - timetable.seconds_to_make({}));
}

}  // namespace espalier
