#include "boards/runner/measure.h"

namespace espalier {
namespace {

Measurement about(const Pack& pack, Engine engine) {
    return {.engine = engine,
            .architecture = std::string(own_architecture()),
            .model = model_identity(pack.graph),
            .model_bytes = pack.model_bytes};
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

Measurement measure_on(Device& device, Pack pack, const MeasureOptions& options) {
    Measurement result = about(pack, Engine::opencl);
    result.device = device.info();
    result.skips_zeros = options.skip_zeros;
    if (options.tune) {
        // Apart, so that its time and the losing kernels' memory stay out of the figures.
        Session tuner(device, pack.graph, {.tune = true});
        for (const TestCase& test : pack.tests) tuner.run(test.inputs);
        result.tuning = pack.tuning = tuner.tuning();
    }
    device.take_peak_bytes();
    Session session(device, std::move(pack.graph), {options.skip_zeros, std::move(pack.tuning)});
    for (const TestCase& test : pack.tests) {
        const Sensors before = read_sensors();
        Timing timing = time_session(session, test, options.count);
        result.shapes.push_back({test.inputs[0].shape, std::move(timing), before, read_sensors()});
    }
    result.memory_bytes = device.take_peak_bytes();
    result.process_bytes = peak_process_bytes();
    return result;
}

Measurement check_without_device(const Pack& pack, std::string because) {
    Measurement result = about(pack, Engine::reference);
    result.no_device_because = std::move(because);
    for (const TestCase& test : pack.tests)
        result.shapes.push_back(
            {test.inputs[0].shape,
             {.error = reference_error(pack.graph, test), .tolerance = test.tolerance}});
    result.memory_bytes = result.process_bytes = peak_process_bytes();
    return result;
}

}  // namespace espalier
