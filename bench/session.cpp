// Keeps a model loaded for bench/inference.py, so that it can take turns with a peer. It prints the
// device's peak in GFLOP/s, the milliseconds to the first result, and the arena's size over what is
// live at once. Then, for each number of runs
// that it reads, it prints their median in milliseconds.

#include <fmt/core.h>

#include <iostream>

#include "base/stopwatch.h"
#include "formats/onnx.h"
#include "graph/shapes.h"
#include "kernels_cl/peak.h"
#include "runtime/timing.h"

int main(int argc, char** argv) try {
    using namespace espalier;
    if (argc != 2) throw std::invalid_argument("usage: bench_session MODEL.onnx");
    const Stopwatch loading;
    pin_pocl_threads();
    Device device(choose_device(list_devices()));
    Graph graph = read_onnx(argv[1]);
    Random random(1);
    const std::vector inputs{noise(native_input_shapes(graph).at(0), random)};
    Session session(device, std::move(graph));
    std::vector<Tensor> outputs = session.run(inputs);
    const double first_ms = loading.milliseconds();
    const ActivationMemory memory = session.memory();
    std::cout << fmt::format("{} {} {}", measure_peak_gflops(device), first_ms,
                             static_cast<double>(memory.arena_bytes) /
                                 static_cast<double>(memory.live_bytes))
              << std::endl;

    for (int runs = 0; std::cin >> runs && runs > 0;) {
        std::vector<double> samples(runs);
        for (double& ms : samples) {
            const Stopwatch watch;
            session.run(inputs, outputs);
            ms = watch.milliseconds();
        }
        std::cout << percentile(samples, 50) << std::endl;
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
