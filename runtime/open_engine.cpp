#include "runtime/open_engine.h"

#include "kernels_cl/opencl_engine.h"

namespace espalier {

std::unique_ptr<Engine> open_engine(std::string_view selector) {
    return std::make_unique<OpenClEngine>(choose_device(list_devices(), selector));
}

void prepare_engines() {
    pin_pocl_threads();
}

}  // namespace espalier
