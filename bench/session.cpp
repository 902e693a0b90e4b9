// Keeps a model loaded for bench/loaded.py, and answers each request on its input with a number.
//   first      milliseconds from the start to the first result
//   peak       the device's GFLOP/s
//   arena      the arena's size over the most that is live at once
//   side N     makes the input N by N, and gives the milliseconds of its first run
//   tune N     tunes it for so many seconds, and gives the number of layers that changed
//   run N      the median of so many runs, in milliseconds

#include <iostream>

#include "base/stopwatch.h"
#include "formats/onnx.h"
#include "graph/shapes.h"
#include "kernels_cl/device/peak.h"
#include "kernels_cpu/device/cpu.h"
#include "runtime/open_engine.h"
#include "runtime/timing.h"
#include "runtime/tuner.h"

int main(int argc, char** argv) try {
    using namespace espalier;
    if (argc != 4) throw std::invalid_argument("usage: bench_session MODEL.onnx DEVICE THREADS");
    const Stopwatch loading;
    prepare_engines();
    const auto engine = open_engine({.device = argv[2], .threads = std::stoi(argv[3])});
    Graph graph = read_onnx(argv[1]);
    Random random(1);
    std::vector inputs{noise(native_input_shapes(graph).at(0), random)};
    auto session = std::make_unique<Session>(*engine, std::move(graph));
    std::vector<Tensor> outputs = session->run(inputs);
    const double first_ms = loading.milliseconds();

    const auto median_ms = [&](std::int64_t runs) {
        std::vector<double> samples(runs);
        for (double& ms : samples) {
            const Stopwatch watch;
            session->run(inputs, outputs);
            ms = watch.milliseconds();
        }
        return percentile(samples, 50);
    };
    const auto answer = [&](const std::string& request) {
        if (request == "first") return first_ms;
        if (request == "peak") {
            auto* cpu = dynamic_cast<Cpu*>(engine.get());
            return cpu != nullptr ? cpu->measure_peak_gflops()
                                  : measure_peak_gflops(dynamic_cast<Device&>(*engine));
        }
        if (request == "arena") {
            const auto [arena_bytes, live_bytes] = session->memory();
            return static_cast<double>(arena_bytes) / static_cast<double>(live_bytes);
        }
        std::int64_t n = 0;
        if (!(std::cin >> n) || n < 1) throw std::invalid_argument("no number after " + request);
        if (request == "run") return median_ms(n);
        if (request == "tune") {
            const Tuning tuning = tune(*engine, session->graph(), {inputs}, static_cast<double>(n));
            session = std::make_unique<Session>(*engine, session->graph(),
                                                SessionOptions{.tuning = tuning});
            session->run(inputs, outputs);
            return static_cast<double>(std::ranges::count_if(
                tuning, [](const TunedKernel& tuned) { return tuned.schedule.tile.has_value(); }));
        }
        if (request != "side") throw std::invalid_argument("unknown request " + request);
        inputs[0] = noise({1, inputs[0].shape[1], n, n}, random);
        return median_ms(1);
    };
    for (std::string request; std::cin >> request;) std::cout << answer(request) << std::endl;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
