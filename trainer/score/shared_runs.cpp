#include "trainer/score/shared_runs.h"

#include <algorithm>
#include <cstring>

#include "graph/reference/halves.h"
#include "runtime/open_engine.h"
#include "runtime/pack/pack.h"
#include "trainer/ranks/cores.h"

namespace espalier {
namespace {

template <class Value>
void send_values(Ranks& ranks, int to, const std::vector<Value>& values) {
    ranks.send(to, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)});
}

template <class Value>
std::vector<Value> receive_values(Ranks& ranks, int from) {
    const std::string bytes = ranks.receive(from);
    std::vector<Value> values(bytes.size() / sizeof(Value));
    if (!bytes.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
}

void send_tensors(Ranks& ranks, int to, const std::vector<Tensor>& tensors) {
    for (const Tensor& tensor : tensors) {
        send_values(ranks, to, tensor.shape);
        send_values(ranks, to, tensor.values);
    }
}

std::vector<Tensor> receive_tensors(Ranks& ranks, int from, std::size_t count) {
    std::vector<Tensor> tensors(count);
    for (Tensor& tensor : tensors) {
        tensor.shape = receive_values<std::int64_t>(ranks, from);
        tensor.values = receive_values<float>(ranks, from);
    }
    return tensors;
}

SharedRuns::Outputs run_each(std::deque<Session>& sessions, const std::vector<Tensor>& inputs) {
    SharedRuns::Outputs outputs;
    for (Session& session : sessions) outputs.push_back(session.run(inputs));
    return outputs;
}

/// Halves are scored in a GPU's kernels, which the other ranks' devices may not be set to.
Ranks& ranks_to_share(const std::vector<Graph>& graphs) {
    return world().others_wait && std::ranges::none_of(graphs, asks_for_halves) ? world() : alone;
}

}  // namespace

SharedRuns::SharedRuns(Engine& engine, std::vector<Graph> graphs) : ranks_(ranks_to_share(graphs)) {
    bool native = is_native(engine.info());
    if (ranks_.several()) {
        std::vector<std::string> sent(graphs.size());
        std::ranges::transform(graphs, sent.begin(), serialize_graph);
        std::uint64_t count = sent.size();
        call_all(ranks_, Call::models);
        ranks_.follow_value(native);
        ranks_.follow_value(count);
        for (std::string& bytes : sent) ranks_.follow(bytes);
        const OnCores own(ranks_.cores);
        if (native) own_engine_ = open_engine({EngineKind::native});
    }
    for (Graph& graph : graphs)
        sessions_.emplace_back(own_engine_ ? *own_engine_ : engine, std::move(graph));
}

void SharedRuns::run(const Dataset& data, const Visitor& visit, Observer& observer,
                     std::int64_t views, const Variation& variation) {
    Round round;
    const auto add = [&](const Batch& batch, BatchShare share) {
        for (std::int64_t view = 0; view < views; ++view) {
            round.emplace_back(batch, share);
            if (view > 0) variation(round.back().first, share, view);
            if (std::ssize(round) == ranks_.count) run_round(std::exchange(round, {}), visit);
        }
    };
    for_each_batch(graph(), data, add, observer);
    if (!round.empty()) run_round(round, visit);
}

void SharedRuns::run_round(const Round& round, const Visitor& visit) {
    const auto busy = static_cast<int>(round.size());
    std::vector<Outputs> outputs(busy);
    work_together(ranks_, [&] {
        for (int other = 1; other < busy; ++other) {
            call(ranks_, other, Call::batch);
            send_tensors(ranks_, other, round[other].first.inputs);
        }
        outputs[0] = run_each(sessions_, round[0].first.inputs);
        for (int other = 1; other < busy; ++other) {
            for (const std::vector<Tensor>& like : outputs[0])
                outputs[other].push_back(receive_tensors(ranks_, other, like.size()));
        }
    });
    for (int i = 0; i < busy; ++i) visit(round[i].first, round[i].second, outputs[i]);
}

void RunServer::answer(Call call) {
    if (call == Call::batch) {
        const std::size_t inputs = sessions_.front().graph().inputs.size();
        for (const auto& each : run_each(sessions_, receive_tensors(ranks_, 0, inputs)))
            send_tensors(ranks_, 0, each);
        return;
    }
    bool native = false;
    std::uint64_t count = 0;
    ranks_.follow_value(native);
    ranks_.follow_value(count);
    std::vector<std::string> graphs(count);
    for (std::string& bytes : graphs) ranks_.follow(bytes);
    sessions_.clear();
    if (native && !native_) native_ = open_engine({EngineKind::native});
    for (const std::string& bytes : graphs)
        sessions_.emplace_back(native ? *native_ : open_device_(), parse_graph(bytes));
}

void lead_or_serve_runs(Ranks& ranks, Engine& device, const std::function<void()>& work) {
    if (!ranks.several()) return work();
    if (ranks.leads()) {
        ranks.others_wait = true;
        work();
        ranks.others_wait = false;
        return call_all(ranks, Call::done);
    }
    RunServer server(ranks, [&]() -> Engine& { return device; });
    for (Call call = next_call(ranks); call != Call::done; call = next_call(ranks))
        server.answer(call);
}

}  // namespace espalier
