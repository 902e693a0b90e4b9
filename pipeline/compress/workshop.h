// Makes a trial just as a run of its config would, and then scores and times it.
#pragma once

#include "pipeline/compress/judge.h"
#include "pipeline/compress/search_observer.h"
#include "pipeline/deploy/timing.h"

namespace espalier {

/// Seconds, by the device's peak speed.
struct TrialForecast {
    double refitting = 0;
    /// Of the last stage, if it trains.
    double iteration = 0;
};

struct TimedModel {
    TrialSpeed speed;
    /// Its outputs on the board were near enough to the reference's.
    bool is_right = false;
};

/// The references must outlive it.
struct Workshop {
    const SearchSetting& setting;
    const SearchGoal& goal;
    Journal& journal;
    /// The first trains, and the second scores.
    Device& device;
    Engine& engine;
    /// On the search's samples, and on the verdict's.
    const Judge& judge;
    const Judge& verdict;
    SearchObserver& observer;
    /// The board times Espalier's kernels on a GPU, and the user's settings allow halves.
    bool tries_halves = false;

    bool is_timed() const;

    /// Takes the journal's last attempt to its end, from wherever it was stopped.
    void finish_attempt();

    /// Scores an attempt on the verdict's samples, unless it has been.
    void take_verdict(std::size_t number);

    /// Throws InputError if it could not be run.
    TrialForecast forecast(const Config& config) const;

    /// The source, pruned so at a stroke. It is as fast as the trial would be, and far less right.
    Graph sketch(const Pruning& pruning) const;

    /// In turns with the model of the attempt `rival`.
    TimedModel time(Graph model, std::size_t rival, double seconds);

    /// Keeps the rival's pack from one timing to the next.
    std::optional<std::pair<std::size_t, Candidate>> last_rival;
};

}  // namespace espalier
