// Prunes copies of a model at a stroke and times them, to learn what each layer's zeros would gain.
#pragma once

#include "pipeline/config/config.h"
#include "pipeline/deploy/timing.h"
#include "sparsity/masks.h"

namespace espalier {

/// Of a layer that has one.
const Tensor& layer_weight(const Graph& graph, const std::string& layer);

/// Throws InputError for a board that can give no time for a model that exists only in memory.
void check_can_time_trials(const Profile& profile);

/// Whether that would not throw.
bool can_time_trials(const Profile& profile);

/// As it would be exported, but that int8's scales are made up.
Graph in_form_to_time(Graph graph, const ExportSettings& exported);

/// A model that is about to be pruned. The masks must outlive it.
class Trials {
public:
    /// Of `settings`, only the pattern, the scope and the choice of layers matter. With a budget,
    /// the layers that have targets are pruned to them at once, and not tried.
    Trials(const Graph& graph, const Masks& masks, const SparsitySettings& settings);

    const Graph& graph() const { return graph_; }
    const Pattern& pattern() const { return settings_.pattern; }

    /// The layers that can be given a target, each with the highest that it can meet.
    const std::vector<LayerTarget>& deepest() const { return deepest_; }

    /// All of those at `target`, or as near as each can come.
    std::vector<LayerTarget> all_at(double target) const;

    Graph pruned(const std::vector<LayerTarget>& targets) const;

private:
    Graph graph_;
    const Masks& masks_;
    SparsitySettings settings_;
    std::vector<LayerTarget> deepest_;
};

/// Times models on one board at one size, in the form that they would be exported in.
class TrialTimer {
public:
    /// `engine` is as for `measure_candidate`, and the size is the first of the config's.
    /// `observer` must outlive it.
    TrialTimer(const Config& config, const Graph& graph, Target target, Engine* engine,
               Observer& observer);

    const std::vector<Shape>& inputs() const { return inputs_; }
    const Target& target() const { return target_; }

    Candidate prepare(Graph graph) const;

    /// With as many runs as the verdict will have, or only enough for each layer's median.
    Timing time(Candidate& model) const;
    Timing time_briefly(Candidate& model) const;
    /// Its median time over that of `dense` on dense kernels, with the two in turns.
    double share_of(Candidate& dense, Candidate& model) const;

private:
    Timing measure(Candidate& model, RunCount count) const;
    Timing time_unchecked(const Graph& graph, RunCount count) const;
    Timing timing_of(Measurement measured) const;

    ExportSettings exported_;
    RunCount count_;
    std::vector<Shape> inputs_;
    Target target_;
    Engine* engine_;
    Observer& observer_;
};

/// Each layer's time against the work that is left in it. One timing shows all the layers, so a few
/// serve for any mixture of targets. A vendor's runtime shows only the whole, which is then one
/// layer.
class LayerTimes {
public:
    /// Times the model as it is, and with all its layers at each of `targets`, in several rounds.
    LayerTimes(const Trials& trials, const std::vector<double>& targets, const TrialTimer& timer);

    /// For a board that cannot be timed: the whole model takes 1, in proportion to its
    /// multiply-adds.
    LayerTimes(const Graph& graph, const std::vector<Shape>& inputs);

    /// The median of the unpruned model's timings.
    double dense_ms() const { return dense_ms_; }

    /// How much less time than the unpruned model `pruned` would take.
    double gain_ms(const Graph& pruned) const;
    /// The same, with these shares of some layers' multiply-adds left.
    double gain_ms(const std::map<std::string, double>& left) const;

private:
    double layers_ms(const std::map<std::string, double>& work) const;

    std::vector<Shape> inputs_;
    /// Of the unpruned model, by layer.
    std::map<std::string, double> work_;
    /// By layer, from work to milliseconds, never falling.
    std::map<std::string, std::map<double, double>> curves_;
    double layers_ms_ = 0;
    double dense_ms_ = 0;
};

}  // namespace espalier
