// Keeps the first stage of a config in training for bench/training.py. It answers "steps N" with
// the mean loss of so many more steps, once they have run. Batches take the samples in order.

#include <iostream>
#include <numeric>

#include "data/batches/batch_queue.h"
#include "kernels_cl/opencl_engine.h"
#include "pipeline/run/plan.h"
#include "pipeline/run/training_tuning.h"
#include "runtime/open_engine.h"
#include "trainer/step/learner.h"

int main(int argc, char** argv) try {
    using namespace espalier;
    if (argc != 2) throw std::invalid_argument("usage: bench_learner CONFIG");
    prepare_engines();
    OpenClEngine device(choose_device(list_devices()));
    const RunPlan plan = plan_run(load_config(argv[1]), {}, Purpose::run);
    const Stage& stage = plan.stages.at(0);
    const std::int64_t size = stage.settings.batch;
    Learner learner(device, plan.graph, plan.train->input_shapes(size), stage.settings,
                    remembered_training_tuning(device.info()));
    learner.start(plan.graph, plan.masks);
    BatchQueue batches(0, stage.iterations, [&](std::int64_t number, Batch& batch) {
        std::vector<std::int64_t> indices(size);
        std::iota(indices.begin(), indices.end(), number % stage.iterations_per_epoch * size);
        plan.train->fill(indices, batch);
    });
    std::string request;
    for (std::int64_t done = 0, steps = 0; std::cin >> request >> steps;) {
        double loss = 0;
        for (std::int64_t step = 0; step < steps; ++step) {
            learner.present(batches.next());
            loss += learner.update(done++, stage.iterations);
        }
        device.wait();
        std::cout << loss / static_cast<double>(steps) << std::endl;
    }
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
