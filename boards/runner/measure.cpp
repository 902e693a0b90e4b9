#include "boards/runner/measure.h"

#include <algorithm>
#include <list>

#include "base/error.h"
#include "runtime/pack/checked_session.h"

namespace espalier {
namespace {

Measurement about(const Pack& pack, EngineKind kind) {
    return {.engine = kind,
            .architecture = std::string(own_architecture()),
            .model = model_identity(pack.graph),
            .model_bytes = pack.model_bytes};
}

/// Apart, so that its time and the losing kernels' memory stay out of the figures.
Tuning tune_for(Engine& engine, const Pack& pack, double seconds, bool skip_zeros,
                const Notify& notify) {
    std::vector<std::vector<Tensor>> inputs;
    inputs.reserve(pack.tests.size());
    for (const TestCase& test : pack.tests) inputs.push_back(test_inputs(test));
    return tune(engine, pack.graph, inputs, seconds, skip_zeros, notify);
}

/// One model, from its first run to its figures.
class Entrant {
public:
    /// Runs each shape once. Its memory is what that adds to the `others_bytes` on the device.
    Entrant(Engine& engine, Pack pack, bool skip_zeros, std::int64_t others_bytes)
        : result(about(pack, engine_of(engine.info()))),
          model_(engine, std::move(pack), skip_zeros) {
        result.device = engine.info();
        result.skips_zeros = skip_zeros;
        engine.take_peak_bytes();
        for (const TestCase& test : model_.tests()) {
            const std::vector<Tensor> inputs = test_inputs(test);
            Timing& timing = result.shapes.emplace_back(ShapeResult{inputs[0].shape}).timing;
            const Stopwatch first;
            session().prepare(shapes_of(inputs));
            timing.compile_ms = first.milliseconds();
            first_outputs_.push_back(session().run(inputs));
            timing.first_ms = first.milliseconds();
        }
        result.memory_bytes = engine.take_peak_bytes() - others_bytes;
        result.process_bytes = peak_process_bytes();
    }

    Session& session() { return model_.session(); }

    TimedRun timed_run(std::size_t shape) {
        return [this, inputs = test_inputs(model_.tests()[shape])] {
            const Stopwatch watch;
            session().run(inputs, last_outputs_);
            return watch.milliseconds();
        };
    }

    /// After the timed runs of that shape.
    void finish(std::size_t shape, const Notify& notify) {
        Timing& timing = result.shapes[shape].timing;
        timing.trace = session().profile();
        timing.memory = session().memory();
        const Discrepancy found = model_.check(
            model_.tests()[shape], {std::move(first_outputs_[shape]), last_outputs_}, notify);
        timing.error = found.error;
        timing.error_layer = found.layer;
        timing.tolerance = found.limit;
    }

    Measurement result;

private:
    CheckedSession model_;
    std::vector<std::vector<Tensor>> first_outputs_;
    std::vector<Tensor> last_outputs_;
};

void time_shape(std::list<Entrant>& entrants, std::size_t shape, RunCount count,
                const Notify& notify) {
    std::vector<TimedRun> runs;
    std::vector<Session*> sessions;
    for (Entrant& entrant : entrants) {
        runs.push_back(entrant.timed_run(shape));
        sessions.push_back(&entrant.session());
    }
    const std::string size = format_shape(entrants.front().result.shapes[shape].shape);
    const Sensors before = read_sensors();
    const std::vector<Latency> latencies = time_in_turns(runs, count, [&](const std::string& text) {
        notify(fmt::format("timing at {}: {}", size, text));
    });
    const Sensors after = read_sensors();
    const std::vector<std::vector<LayerTime>> layers = median_layer_times(sessions);
    for (std::size_t i = 0; Entrant & entrant : entrants) {
        ShapeResult& result = entrant.result.shapes[shape];
        result.before = before;
        result.after = after;
        result.timing.latency = latencies[i];
        result.timing.layers = layers[i++];
        entrant.finish(shape, notify);
    }
}

}  // namespace

std::string_view own_architecture() {
#if defined(__x86_64__)
    return "x86_64";
#elif defined(__aarch64__)
    return "aarch64";
#elif defined(__arm__)
    return "armhf";
#else
    return "other";
#endif
}

Measurements measure_on(Engine& engine, Pack pack, const MeasureOptions& options,
                        std::optional<Pack> dense, const Notify& notify) {
    const auto shapes_in = [](const TestCase& test) { return shapes_of(test.inputs); };
    if (dense && !std::ranges::equal(pack.tests, dense->tests, {}, shapes_in, shapes_in))
        throw InputError("the two packs have tests of other shapes\n  pack both with one --shape");
    const Tuning tuning =
        options.tune ? tune_for(engine, pack, options.tune_seconds, options.skip_zeros, notify)
                     : Tuning{};
    if (options.tune) pack.tuning = tuning;
    // Pruning must not get the credit for better tiles.
    if (dense && options.tune)
        dense->tuning = tune_for(engine, *dense, options.tune_seconds, false, notify);
    if (dense && dense->tuning.empty()) dense->tuning = pack.tuning;
    std::list<Entrant> entrants;
    Measurement& result =
        entrants.emplace_back(engine, std::move(pack), options.skip_zeros, 0).result;
    result.tuning = tuning;
    if (dense) entrants.emplace_back(engine, std::move(*dense), false, engine.take_peak_bytes());
    for (std::size_t shape = 0; shape < result.shapes.size(); ++shape)
        time_shape(entrants, shape, options.count, notify);
    return {result, dense ? std::optional(entrants.back().result) : std::nullopt};
}

Measurement check_without_device(const Pack& pack, std::string because, const Notify& notify) {
    Measurement result = about(pack, EngineKind::reference);
    result.no_device_because = std::move(because);
    for (const TestCase& test : pack.tests)
        result.shapes.push_back(
            {test.inputs[0].shape, {.error = reference_error(pack.graph, test, notify)}});
    result.memory_bytes = result.process_bytes = peak_process_bytes();
    return result;
}

}  // namespace espalier
