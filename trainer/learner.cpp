#include "trainer/learner.h"

#include "base/error.h"
#include "kernels_cl/layout.h"
#include "trainer/optimizer.h"

namespace espalier {

Learner::Learner(Device& device, const Graph& graph, const Masks& masks, const Shape& input,
                 OptimizerSettings optimizer)
    : device_(device),
      optimizer_(std::move(optimizer)),
      parameters_(device, graph, optimizer_.type != OptimizerType::sgd),
      passes_(bind_passes(device, graph, input, parameters_)) {
    parameters_.write(graph, masks);
    parameters_.write_moments({});
}

float Learner::step(const Batch& batch, std::int64_t iteration, std::int64_t iterations) {
    const Launch update = update_weights(device_, parameters_.buffers(),
                                         update_at(optimizer_, iteration, iterations));
    write_activation(device_, passes_.input, batch.inputs);
    device_.write(passes_.labels, batch.labels);
    for (const Launch& launch : passes_.launches) launch.enqueue();
    update.enqueue();
    return device_.read(passes_.loss, 1)[0];
}

void check_trainable(Device& device, const Graph& graph, const Shape& input,
                     const OptimizerSettings& optimizer) {
    const auto bind = [&](std::int64_t batch) {
        Shape shape = input;
        shape[0] = batch;
        bind_passes(device, graph, shape,
                    Parameters(device, graph, optimizer.type != OptimizerType::sgd));
    };
    try {
        bind(input[0]);
    } catch (const InputError& error) {
        for (std::int64_t batch = input[0] / 2; batch > 0; batch /= 2) {
            try {
                bind(batch);
            } catch (const InputError&) {
                continue;
            }
            throw InputError("{}\n  a batch of {} would fit", error.what(), batch);
        }
        throw;
    }
}

}  // namespace espalier
