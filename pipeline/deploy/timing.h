// From a model and a board to a verdict, by whichever way that board is timed.
#pragma once

#include "boards/transport/board.h"
#include "boards/verdict/verdict.h"
#include "pipeline/model/model_file.h"

namespace espalier {

/// The input shapes of each timing. `shapes` has one for each input in turn; with none, the model's
/// own are timed. Throws InputError if one does not fit.
std::vector<std::vector<Shape>> shapes_to_time(const Graph& graph,
                                               const std::vector<Shape>& shapes);

/// Whether anything is to run on the board, and its profile does not say where that is.
bool needs_host(const Profile& profile);

/// Throws InputError if the board needs a host and has none, or has one that it cannot use.
void check_host(const Target& target);

/// Throws InputError if it has a limit that nothing could check.
void check_limits(const Profile& profile);

/// Adds the tuning that is remembered for the model. A pack is run as it is, and should not get
/// this.
void add_remembered_tuning(LoadedModel& model);

/// A model with the sizes to check it at. Its pack is made once, when it is first needed.
class Candidate {
public:
    /// A pack's own tests serve, unless there are `shapes`.
    Candidate(ModelFile file, LoadedModel model, const std::vector<Shape>& shapes);

    /// For a model that has no file.
    Candidate(Graph graph, const std::vector<Shape>& shapes);

    const ModelFile& file() const { return file_; }
    const Graph& graph() const { return pack_.graph; }
    const std::vector<std::vector<Shape>>& shapes() const { return shapes_; }

    const Pack& pack(Observer& observer);

private:
    ModelFile file_;
    Pack pack_;
    std::vector<std::vector<Shape>> shapes_;
};

/// `engine` is as for `engine_to_time`. Any tuning that it measures for a model
/// with a file is remembered, or else it throws StorageError.
Measurement measure_candidate(Candidate& model, const Target& target, Engine* engine,
                              const MeasureOptions& options, Observer& observer);

/// The same, in turns with `dense` on dense kernels, which may be `model` itself. Where Espalier's
/// runtime times nothing, there is no measurement of that.
Measurements measure_against_dense(Candidate& model, Candidate& dense, const Target& target,
                                   Engine* engine, RunCount count, Observer& observer);

/// What the runner printed, when it was run by hand. It must be from such a board as `profile`'s,
/// and of `model` at all its shapes, unless that is null. Throws InputError, or the error that the
/// runner met.
Measurement read_measurement(const std::filesystem::path& file, const Profile& profile,
                             const Candidate* model);

}  // namespace espalier
