// All that a search has done so far, kept in its folder so that it can go on after a stop.
#pragma once

#include "base/stopwatch.h"
#include "pipeline/compress/ladders.h"
#include "pipeline/model/run_files.h"

namespace espalier {

/// A trial, with what the search needs to know of it.
struct Attempt {
    enum Kind { source, rounded, pruned, extended };

    Kind kind = source;
    Config config;
    /// Of its `Pruning`.
    double loss = 0;
    double time = 1;
    double filter_loss = 0;
    /// For one that is `extended`: the attempt whose training it goes on with.
    std::size_t parent = 0;
    /// The attempt that it is timed in turns with.
    std::size_t rival = 0;
    /// The `speedup` or the `budget_ms` that it was chosen to meet, if any.
    double aimed_at = 0;
    /// By the journal's clock.
    double began = 0;

    bool done = false;
    Trial trial;
    /// Its drop on the verdict's samples, once it has been the best.
    std::optional<Score> verdict;
    /// As in `Judgement`: the less of the two.
    double kept = 1;
    /// How long its training was forecast to take, and took.
    double forecast_seconds = 0;
    double training_seconds = 0;

    /// It has a `drop`.
    double worst_drop() const {
        return std::max(trial.drop->value, verdict.value_or(*trial.drop).value);
    }
    std::int64_t iterations() const {
        return config.stages.empty() ? 0 : config.stages.back().iterations;
    }
};

/// What is measured once, before the first trial that prunes.
struct Statistics {
    /// The attempt whose form of export they are for.
    std::size_t form = 0;
    std::optional<std::int64_t> refit_samples;
    std::vector<Ladder> ladders;
    /// A first guess: the points that a unit of their loss costs.
    double points_a_loss = 0;
};

/// `requested` if there is one; else, to resume, the newest search for this config under `runs/`;
/// else a new name there. Throws InputError if the folder holds anything else.
std::filesystem::path choose_search_folder(const std::string& requested, const Config& config,
                                           bool resume);

class Journal {
public:
    /// Makes and locks the folder, and reads what it holds. `clock` started with the command.
    /// Throws InputError if the model or the data has changed.
    Journal(const std::filesystem::path& folder, const SearchSetting& setting, Stopwatch clock);

    const RunFiles& run() const { return run_; }
    RunFiles files_of(std::size_t attempt) const;

    /// Over all the processes that have worked on it.
    double seconds() const { return earlier_seconds_ + clock_.seconds(); }

    void add(Attempt attempt);
    void save() const;

    /// Only the last may not be done.
    std::vector<Attempt> attempts;
    std::optional<Statistics> statistics;

private:
    void load();

    RunFiles run_;
    std::shared_ptr<void> lock_;
    std::vector<std::uint64_t> fingerprints_;
    Stopwatch clock_;
    double earlier_seconds_ = 0;
};

}  // namespace espalier
