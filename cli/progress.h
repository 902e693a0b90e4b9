// Shows a command's progress, and turns Ctrl-C into a request to save and stop.
#pragma once

#include "base/stopwatch.h"
#include "cli/text/console.h"
#include "pipeline/command_observer.h"

namespace espalier {

/// SIGINT, SIGTERM and SIGHUP end the process with status 130, except that the first one during
/// training only sets `stop_requested`.
void handle_signals();

/// A bar on a terminal; elsewhere, a plain line now and then. A stage's `display` says when
/// a plain line is due in both.
class Progress : public CommandObserver {
public:
    void iteration_done(const IterationReport& report) override;
    void epoch_done(const Stage& stage, const TrainingState& state) override;
    void sparsity_due(const Stage& stage, const TrainingState& state) override;
    bool stop_requested() override;
    void note(const std::string& text) override;
    void warn(const std::string& text) override;
    void set_training(bool training) override;

private:
    const bool bar_ = on_terminal();
    Stopwatch since_shown_;
    bool shown_ = false;
    bool agreement_explained_ = false;
    /// Since the last time shown or, under `display`, the last plain line.
    double loss_sum_ = 0;
    int iterations_ = 0;
};

}  // namespace espalier
