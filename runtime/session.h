// Runs a graph on a device: batch norm folded, what follows a convolution fused into it, zeros
// skipped, and activations in one arena.
#pragma once

#include <list>

#include "engine/tensor/view.h"
#include "graph/shapes.h"
#include "runtime/arena.h"
#include "runtime/byte_binder.h"
#include "runtime/layer_weights.h"
#include "runtime/lives.h"
#include "runtime/tuning.h"

namespace espalier {

struct SessionOptions {
    /// Off, every layer runs dense: what the model would cost had it not been pruned.
    bool skip_zeros = true;
    /// Measured schedules. Those for other devices and sizes are passed over.
    Tuning tuning;
};

struct ActivationMemory {
    std::int64_t arena_bytes = 0;
    /// The most that is ever live at once.
    std::int64_t live_bytes = 0;
};

/// Weights go to the device once. Launches are bound for each input size, and those of the last two
/// dozen are kept.
class Session {
public:
    Session(Engine& engine, Graph graph, SessionOptions options = {});
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;

    /// Returns once the outputs are on the host. Throws InputError if the inputs do not fit.
    std::vector<Tensor> run(const std::vector<Tensor>& inputs);

    /// The same, into the memory that `outputs` has from an earlier run. Fresh memory can cost a
    /// page fault for each 4 kB, which is more than a fast layer takes to fill it. The native
    /// engine then reads and writes the tensors where they are.
    void run(const std::vector<Tensor>& inputs, std::vector<Tensor>& outputs);

    /// Queues a run on activations of the same engine, and waits for nothing. The results are in
    /// place until the next run.
    std::vector<Operand> enqueue(const std::vector<Operand>& inputs);

    /// At the last shapes: the grid of the model's one input, if nothing reads that but as bytes.
    std::optional<ByteGrid> input_grid() const {
        return plans_.empty() ? std::nullopt : plans_.front().input_grid;
    }

    /// Runs at those shapes on such bytes, which lie as engine/integers/bytes.h says.
    void run_bytes(const std::vector<std::int8_t>& input, std::vector<Tensor>& outputs);

    /// Sees the tensor that a layer's kernel has made, and may change its values. The kernel is
    /// `exact` if it reads bytes.
    using StepVisitor = std::function<void(const std::string& layer, const std::string& tensor,
                                           bool exact, Tensor& made)>;

    /// A slow run, which stops after each kernel. Later ones read what `visit` leaves.
    std::vector<Tensor> run_in_steps(const std::vector<Tensor>& inputs, const StepVisitor& visit);

    using Chooser = std::function<ConvSchedule(const Tunable&)>;

    /// A slow run, in which `choose` is asked about each layer that has a choice, once its inputs
    /// are in place. The answers join the `tuning`.
    void choose_schedules(const std::vector<Tensor>& inputs, const Chooser& choose);

    /// Compiles and allocates for these shapes, as the first `run` on them otherwise does.
    void prepare(const std::vector<Shape>& inputs);

    /// Allocates the activations only: a quick way to learn that they do not fit.
    void reserve(const std::vector<Shape>& inputs);

    bool has_integer_layers() const { return bytes_.is_used(); }

    bool runs_in_halves() const { return in_halves_; }

    /// Whether, at the last shapes, every kernel works on bytes or only moves values.
    bool is_exact() const { return !plans_.empty() && plans_.front().exact; }

    /// With batch norm folded.
    const Graph& graph() const { return graph_; }

    /// What it was given, and what it has measured since.
    const Tuning& tuning() const { return options_.tuning; }

    /// Runs the layers once more on inputs of the last shapes, and returns the device's time for
    /// each that does any work.
    std::vector<LayerTime> profile();

    /// At the last shapes.
    ActivationMemory memory() const {
        return plans_.empty() ? ActivationMemory{} : plans_.front().memory;
    }

private:
    struct Binder;

    /// What a launch makes.
    struct Result {
        std::string tensor;
        Operand place;
        /// If it is bytes.
        std::optional<ByteGrid> grid;
        bool exact = false;
    };

    struct Plan {
        std::vector<Shape> input_shapes;
        std::vector<Operand> inputs;
        std::vector<Operand> outputs;
        std::vector<Launch> launches;
        /// One for each launch, with no times.
        std::vector<LayerTime> layers;
        std::vector<Result> results;
        /// For each launch that makes an output of the graph, that output's number.
        std::map<std::size_t, std::size_t> output_of_launch;
        ActivationMemory memory;
        bool exact = true;
        /// The first launch then makes those bytes.
        std::optional<ByteGrid> input_grid;
    };

    /// A run of `choose_schedules`.
    struct Choosing {
        const std::vector<Tensor>& inputs;
        const Chooser& choose;
    };

    Activations activations_of(const Shapes& shapes, const std::vector<Step>& steps) const;
    Plan make_plan(const std::vector<Shape>& inputs, const Shapes& shapes,
                   const Choosing* choosing = nullptr);
    /// Under the tuning if it can be followed, which it then notes in `time`.
    Launch bind_tuned(const Tunable& layer, const Choosing* choosing, LayerTime& time);
    /// Makes the launches from number `first` on, and reads the outputs.
    void finish(std::size_t first, std::vector<Tensor>& outputs, bool may_lend);
    bool lend(const Operand& place, const Tensor& tensor);
    Operand constant_operand(const std::string& name);

    Engine& engine_;
    Graph graph_;
    SessionOptions options_;
    bool in_halves_;

    ByteBinder bytes_;
    std::map<std::string, LayerWeights> weights_;
    /// The constants that are used as they are, by name.
    std::map<std::string, Buffer> operands_;
    Arena arena_;
    std::vector<float> spare_;
    /// The last one used comes first.
    std::list<Plan> plans_;
    /// The first run at a size copies its inputs to the arena, so that `profile` has some.
    bool holds_inputs_ = false;
};

}  // namespace espalier
