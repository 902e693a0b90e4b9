// Runs a median filter on a picture, for bench/median.py. It answers each
// request on its input with a number.
//   load FILE K   a KxK window on an .npy file; gives the bytes allocated beyond input and output
//   native N      the median time of so many runs, host to host, in milliseconds
//   opencl N      the same with OpenCL
//   forward N     the same with the picture left on the device
//   traced N      the same for the forward pass of training
//   backward N    and for its backward pass
//   save FILE     writes the output of `native`, which OpenCL's must equal

#include <iostream>

#include "base/stopwatch.h"
#include "data/codecs/npy.h"
#include "graph/builder.h"
#include "kernels_cl/opencl_engine.h"
#include "kernels_cl/train/pools.h"
#include "runtime/open_engine.h"
#include "runtime/timing.h"

namespace espalier {
namespace {

Graph filter_graph(const Shape& shape, std::int64_t side) {
    return GraphBuilder(shape, 1)
        .add("median", MedianPool{uniform_window(2, side, 1, side / 2)})
        .finish();
}

struct Filter {
    Filter(Device& device, const Tensor& picture, std::int64_t side)
        : shape(picture.shape),
          inputs{picture},
          native(*cpu, filter_graph(shape, side)),
          opencl(device, filter_graph(shape, side)),
          x(device.upload(picture.values)),
          y(device.allocate(x.size())) {
        const PoolShape planes =
            pool_shape(MedianPool{uniform_window(2, side, 1, side / 2)}, shape);
        forward = pool(device, planes, x, y);
        device.take_peak_bytes();
        extra_bytes = device.take_peak_bytes() - 2 * x.size() * float_bytes;
        const Buffer trace = device.allocate(x.size(), Element::int32);
        traced = pool(device, planes, x, y, trace);
        backward = pool_gradient(device, planes, x, y, trace, device.upload(picture.values),
                                 device.allocate(x.size()));
        traced.enqueue();
    }

    Shape shape;
    std::vector<Tensor> inputs, outputs;
    std::unique_ptr<Engine> cpu = open_engine({EngineKind::native});
    Session native, opencl;
    Buffer x;
    Buffer y;
    Launch forward;
    Launch traced;
    Launch backward;
    std::int64_t extra_bytes = 0;
};

double median_ms(Device& device, const Launch& launch, std::int64_t runs) {
    std::vector<double> samples(runs);
    for (double& ms : samples) {
        const Stopwatch watch;
        launch.enqueue();
        device.wait();
        ms = watch.milliseconds();
    }
    return percentile(samples, 50);
}

double answer(Device& device, std::optional<Filter>& filter, const std::string& request) {
    std::string word;
    std::cin >> word;
    if (request == "load") {
        std::int64_t side = 0;
        std::cin >> side;
        return static_cast<double>(filter.emplace(device, read_npy(word), side).extra_bytes);
    }
    Filter& loaded = filter.value();
    if (request == "native" || request == "opencl") {
        Session& session = request == "native" ? loaded.native : loaded.opencl;
        return median_ms(device, {request, [&] { session.run(loaded.inputs, loaded.outputs); }},
                         std::stoi(word));
    }
    if (request == "forward") return median_ms(device, loaded.forward, std::stoi(word));
    if (request == "traced") return median_ms(device, loaded.traced, std::stoi(word));
    if (request == "backward") return median_ms(device, loaded.backward, std::stoi(word));
    if (request != "save") throw std::invalid_argument("unknown request " + request);
    const Tensor made = loaded.native.run(loaded.inputs)[0];
    if (made != loaded.opencl.run(loaded.inputs)[0]) throw std::runtime_error("the engines differ");
    write_npy(word, made);
    return 0;
}

}  // namespace
}  // namespace espalier

int main() try {
    using namespace espalier;
    prepare_engines();
    OpenClEngine device(choose_device(list_devices()));
    std::optional<Filter> filter;
    for (std::string request; std::cin >> request;)
        std::cout << answer(device, filter, request) << std::endl;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
