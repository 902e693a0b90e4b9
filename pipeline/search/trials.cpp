#include "pipeline/search/trials.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/stopwatch.h"
#include "graph/reference/halves.h"
#include "graph/summary.h"
#include "pipeline/deploy/calibration.h"
#include "pipeline/deploy/open_device.h"
#include "sparsity/pruning/filters.h"
#include "sparsity/pruning/steps.h"

namespace espalier {
namespace {

/// No layer has an empty name.
constexpr const char* whole_model = "";

/// Each layer's multiply-adds that are not by zero or, if it has no weights, the values that it
/// makes.
std::map<std::string, double> work_of(const Graph& graph, const std::vector<Shape>& inputs) {
    std::map<std::string, double> work;
    for (const LayerSummary& layer : summarize(graph, inputs)) {
        const std::int64_t live_macs =
            layer.weights == 0 ? 0 : layer.macs / layer.weights * (layer.weights - layer.zeros);
        work[layer.name] =
            static_cast<double>(layer.weights == 0 ? element_count(layer.output) : live_macs);
        work[whole_model] += static_cast<double>(live_macs);
    }
    return work;
}

/// The times of one layer, by the work that was left in it.
struct LayerSamples {
    std::map<double, std::vector<double>> ms;
    /// Those at which it passed over no zeros, and so did just what it does unpruned.
    std::set<double> as_unpruned;

    std::map<double, double> curve() const {
        std::vector<double> unpruned = ms.rbegin()->second;
        for (const double work : as_unpruned)
            unpruned.insert(unpruned.end(), ms.at(work).begin(), ms.at(work).end());
        std::map<double, double> medians;
        double least = percentile(unpruned, 50);
        for (auto point = ms.rbegin(); point != ms.rend(); ++point) {
            if (point != ms.rbegin() && !as_unpruned.contains(point->first))
                least = std::min(least, percentile(point->second, 50));
            medians[point->first] = least;
        }
        return medians;
    }
};

double read_curve(const std::map<double, double>& curve, double work) {
    const auto above = curve.lower_bound(work);
    if (above == curve.end()) return curve.rbegin()->second;
    if (above == curve.begin()) return above->second;
    const auto below = std::prev(above);
    return std::lerp(below->second, above->second,
                     (work - below->first) / (above->first - below->first));
}

}  // namespace

const Tensor& layer_weight(const Graph& graph, const std::string& layer) {
    return graph.constants.at(weight_name(*std::ranges::find(graph.nodes, layer, &Node::name)));
}

void check_can_time_trials(const Profile& profile) {
    if (profile.transport == Transport::qemu)
        throw InputError("board '{}' is emulated, and times nothing\n  name a real board, or host",
                         profile.name);
    if (profile.reads.format == ModelFormat::caffe) {
        throw InputError(
            "board '{}' reads Caffe files, and trial models are made only as ONNX\n  name another "
            "board",
            profile.name);
    }
    if (!profile.vendor.empty() && profile.timing.command.empty()) {
        throw InputError(
            "board '{}' runs {}, which Espalier cannot time\n  give a command that prints "
            "milliseconds, as timing.command",
            profile.name, profile.vendor);
    }
}

bool can_time_trials(const Profile& profile) try {
    check_can_time_trials(profile);
    return true;
} catch (const InputError&) {
    return false;
}

Graph in_form_to_time(Graph graph, const ExportSettings& exported) {
    if (exported.quantizes()) return quantize_for_timing(std::move(graph), exported.quantization);
    if (exported.in_halves()) graph.metadata[halves_key] = std::string("1");
    return graph;
}

Trials::Trials(const Graph& graph, const Masks& masks, const SparsitySettings& settings)
    : graph_(graph),
      masks_(masks),
      settings_{.scope = settings.scope,
                .pattern = settings.pattern,
                .include = settings.include,
                .exclude = settings.exclude,
                .round_to = settings.round_to,
                .vector_width = settings.vector_width},
      deepest_(deepest_targets(graph, settings.budget ? settings : settings_)) {
    if (settings.budget) graph_ = pruned(settings.layers);
}

std::vector<LayerTarget> Trials::all_at(double target) const {
    std::vector<LayerTarget> targets = deepest_;
    for (LayerTarget& own : targets) own.target = std::min(own.target, target);
    return targets;
}

Graph Trials::pruned(const std::vector<LayerTarget>& targets) const {
    Graph graph = graph_;
    if (targets.empty()) return graph;
    SparsitySettings settings = settings_;
    if (pattern().kind == Pattern::n_of_m) {
        settings.include.clear();
        for (const LayerTarget& own : targets) settings.include.push_back(own.layers);
    } else {
        settings.layers = targets;
    }
    Masks masks = masks_;
    const PruningPlan plan = plan_pruning(graph, settings, 0);
    prune_to(plan, plan.settings.target, graph, masks);
    if (plan.removes_filters()) remove_masked_filters(plan, graph, masks);
    return graph;
}

TrialTimer::TrialTimer(const Config& config, const Graph& graph, Target target, Engine* engine,
                       Observer& observer)
    : exported_(config.exported),
      count_{config.timing.runs, config.timing.seconds},
      inputs_(at_place(config.places.timing,
                       [&] { return shapes_to_time(graph, config.timing.shapes)[0]; })),
      target_(std::move(target)),
      engine_(engine),
      observer_(observer) {}

Candidate TrialTimer::prepare(Graph graph) const {
    return {in_form_to_time(std::move(graph), exported_), inputs_};
}

Timing TrialTimer::time(Candidate& model) const {
    return measure(model, count_);
}

Timing TrialTimer::time_briefly(Candidate& model) const {
    constexpr std::int64_t runs = 10;
    const Profile& profile = target_.profile;
    return runs_in_process(profile) && profile.engine != EngineKind::reference
               ? time_unchecked(model.graph(), {runs})
               : measure(model, {runs});
}

/// The reference would take far longer over a trial's outputs than the timing does.
Timing TrialTimer::time_unchecked(const Graph& graph, RunCount count) const {
    observer_.throw_if_stopped();
    const std::shared_ptr<Engine> engine = engine_to_time(target_.profile.engine_choice(), engine_);
    Session session(*engine, graph);
    Random random(1);
    std::vector<Tensor> inputs;
    inputs.reserve(inputs_.size());
    for (const Shape& shape : inputs_) inputs.push_back(noise(shape, random));
    std::vector<Tensor> outputs = session.run(inputs);
    const TimedRun run = [&] {
        const Stopwatch watch;
        session.run(inputs, outputs);
        return watch.milliseconds();
    };
    return {.latency = time_in_turns({run}, count)[0], .layers = median_layer_times({&session})[0]};
}

Timing TrialTimer::measure(Candidate& model, RunCount count) const {
    return timing_of(measure_candidate(model, target_, engine_, {count}, observer_));
}

double TrialTimer::share_of(Candidate& dense, Candidate& model) const {
    Measurements both = measure_against_dense(model, dense, target_, engine_, count_, observer_);
    const double ms = timing_of(std::move(both.model)).latency.p50_ms;
    return ms / timing_of(std::move(both.dense.value())).latency.p50_ms;
}

Timing TrialTimer::timing_of(Measurement measured) const {
    if (measured.engine == EngineKind::reference)
        throw DeviceError("board '{}' cannot time anything: {}", target_.profile.name,
                          measured.no_device_because);
    return std::move(measured.shapes.at(0).timing);
}

LayerTimes::LayerTimes(const Trials& trials, const std::vector<double>& targets,
                       const TrialTimer& timer)
    : inputs_(timer.inputs()), work_(work_of(trials.graph(), inputs_)) {
    // The models take turns, so that a slow spell of the board's falls on no one of them.
    constexpr int rounds = 3;
    std::vector<Candidate> models{timer.prepare(trials.graph())};
    std::vector work{work_};
    for (const double target : targets) {
        Graph pruned = trials.pruned(trials.all_at(target));
        if (auto left = work_of(pruned, inputs_); left != work.back()) {
            work.push_back(std::move(left));
            models.push_back(timer.prepare(std::move(pruned)));
        }
    }
    std::map<std::string, LayerSamples> samples;
    std::vector<double> dense;
    for (std::size_t turn = 0; turn < rounds * models.size(); ++turn) {
        const std::size_t i = turn % models.size();
        Timing timing = timer.time_briefly(models[i]);
        if (i == 0) dense.push_back(timing.latency.p50_ms);
        if (timing.layers.empty())
            timing.layers = {{.name = whole_model, .ms = timing.latency.p50_ms}};
        for (const LayerTime& layer : timing.layers) {
            const auto left = work[i].find(layer.name);
            if (left == work[i].end()) continue;  // Quantizing added it.
            samples[layer.name].ms[left->second].push_back(layer.ms);
            const bool dense_kernel =
                layer.kernel.starts_with("dense") || layer.kernel == "int8_dense";
            if (dense_kernel && trials.pattern() != Pattern::filters)
                samples[layer.name].as_unpruned.insert(left->second);
        }
    }
    for (const auto& [name, layer] : samples) curves_[name] = layer.curve();
    layers_ms_ = layers_ms(work_);
    dense_ms_ = percentile(dense, 50);
}

LayerTimes::LayerTimes(const Graph& graph, const std::vector<Shape>& inputs)
    : inputs_(inputs),
      work_(work_of(graph, inputs)),
      curves_{{whole_model, {{0, 0}, {work_.at(whole_model), 1}}}},
      layers_ms_(1),
      dense_ms_(1) {}

double LayerTimes::gain_ms(const Graph& pruned) const {
    return layers_ms_ - layers_ms(work_of(pruned, inputs_));
}

double LayerTimes::gain_ms(const std::map<std::string, double>& left) const {
    std::map<std::string, double> work = work_;
    for (const auto& [layer, share] : left) {
        work[whole_model] -= (1 - share) * work.at(layer);
        work[layer] *= share;
    }
    return layers_ms_ - layers_ms(work);
}

double LayerTimes::layers_ms(const std::map<std::string, double>& work) const {
    double ms = 0;
    for (const auto& [name, curve] : curves_) ms += read_curve(curve, work.at(name));
    return ms;
}

}  // namespace espalier
