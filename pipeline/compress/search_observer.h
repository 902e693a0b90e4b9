// Stands between a search and its caller: keeps the trials' chatter back, and watches the clock.
#pragma once

#include <cmath>

#include "pipeline/command_observer.h"
#include "pipeline/compress/journal.h"

namespace espalier {

class SearchObserver final : public CommandObserver {
public:
    /// While it exists, a stop is worth waiting for.
    SearchObserver(CommandObserver& user, const Journal& journal) : user_(user), journal_(journal) {
        user_.set_training(true);
    }
    SearchObserver(const SearchObserver&) = delete;
    SearchObserver& operator=(const SearchObserver&) = delete;
    ~SearchObserver() override { user_.set_training(false); }

    /// For what the search itself has to say.
    CommandObserver& user() const { return user_; }

    /// Work stops once the journal's seconds pass this.
    double deadline = INFINITY;
    bool passes_notes = false;
    bool passes_warnings = false;

    bool stop_requested() override {
        constexpr double seconds_between_saves = 15;
        if (since_save_.seconds() > seconds_between_saves) {
            journal_.save();  // So that a kill does not wind the clock back.
            since_save_ = {};
        }
        return user_.stop_requested() || journal_.seconds() > deadline;
    }
    void iteration_done(const IterationReport& report) override { user_.iteration_done(report); }
    void note(const std::string& text) override {
        if (passes_notes) user_.note(text);
    }
    void warn(const std::string& text) override {
        if (passes_warnings) user_.warn(text);
    }
    std::optional<double> own_score(const std::filesystem::path& model) override {
        return user_.own_score(model);
    }

private:
    CommandObserver& user_;
    const Journal& journal_;
    Stopwatch since_save_;
};

}  // namespace espalier
