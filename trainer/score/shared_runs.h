// Runs models on batches, with the help of any ranks that are waiting. The first rank reads the
// samples and is shown the outputs in their order, so a score is worked out as by one process.
#pragma once

#include <deque>

#include "runtime/session.h"
#include "trainer/ranks/calls.h"
#include "trainer/score/batches.h"

namespace espalier {

class SharedRuns {
public:
    /// For each of the graphs.
    using Outputs = std::vector<std::vector<Tensor>>;
    using Visitor = std::function<void(const Batch&, BatchShare, const Outputs&)>;

    SharedRuns(Engine& engine, std::vector<Graph> graphs);

    /// The first of them, with batch norm folded.
    const Graph& graph() const { return sessions_.front().graph(); }

    /// Changes a batch before it is run.
    using Variation = std::function<void(Batch&, BatchShare, std::int64_t view)>;

    /// Shows `visit` each batch of `data` in so many `views`, of which the first is not varied.
    void run(const Dataset& data, const Visitor& visit, Observer& observer, std::int64_t views = 1,
             const Variation& variation = {});

private:
    /// One batch for each of the first so many ranks.
    using Round = std::vector<std::pair<Batch, BatchShare>>;

    void run_round(const Round& round, const Visitor& visit);

    Ranks& ranks_;
    /// In place of a native engine that has the other ranks' cores too.
    std::unique_ptr<Engine> own_engine_;
    std::deque<Session> sessions_;
};

/// The side of a rank that helps.
class RunServer {
public:
    /// `open_device` gives its OpenCL device, if the first rank uses one.
    RunServer(Ranks& ranks, std::function<Engine&()> open_device)
        : ranks_(ranks), open_device_(std::move(open_device)) {}

    /// For `Call::models` and `Call::batch`.
    void answer(Call call);

private:
    Ranks& ranks_;
    std::function<Engine&()> open_device_;
    std::unique_ptr<Engine> native_;
    std::deque<Session> sessions_;
};

/// Amid joint work: the first rank does `work` alone, and the others help with its runs.
void lead_or_serve_runs(Ranks& ranks, Engine& device, const std::function<void()>& work);

}  // namespace espalier
