// How many points a model has lost, in the task's own score, on one part of the data.
#pragma once

#include "pipeline/command_observer.h"
#include "pipeline/compress/setting.h"
#include "trainer/score/evaluate.h"

namespace espalier {

struct Judgement {
    Score drop;
    /// With no labels, its `share_kept`.
    double kept = 1;
};

/// The least `kept` that passes. Many changed decisions are ruin, however doubtful each was.
double least_kept(const SearchGoal& goal);

class Judge {
public:
    /// It scores the source. The references must outlive it. Throws InputError if the samples could
    /// not show a loss, or if the source is no better than guessing.
    Judge(const SearchSetting& setting, const Dataset& data, Engine& engine,
          CommandObserver& observer);

    /// What a point is of.
    const std::string& measure() const { return measure_; }
    bool is_estimate() const { return metric_ == nullptr; }

    /// The source's score in words; empty if there is none.
    std::string source_text() const;

    Judgement of(const Graph& model, CommandObserver& observer) const;

    /// With no use of labels or of the user's command.
    Judgement estimate(const Graph& model, Observer& observer) const;

    /// For the result's config: one that stops ruin, and refuses nothing that `goal` allows. Unset
    /// where the default is that.
    std::optional<AccuracyFloor> floor_for(const SearchGoal& goal) const;

private:
    Followed followed() const;
    Scores scores_of(const Graph& model, std::string_view name, CommandObserver& observer) const;
    /// To a margin of at least that many samples.
    void widen(Score& drop, double samples) const;
    void check_decisions(Observer& observer);

    const SearchSetting& setting_;
    const Dataset& data_;
    Engine& engine_;
    Scores source_;
    /// Null with no labels and no command.
    const Metric* metric_ = nullptr;
    std::string measure_;
};

}  // namespace espalier
