#include "kernels_cl/device/driver.h"

#include <dlfcn.h>

#include "base/environment.h"
#include "base/error.h"

namespace espalier {
namespace {

/// It is never closed: a driver's threads outlive its last context.
void* open_library() {
    if (const std::string named = environment("ESPALIER_OPENCL"); !named.empty()) {
        if (void* library = dlopen(named.c_str(), RTLD_LAZY)) return library;
        throw DeviceError("ESPALIER_OPENCL: {}\n  name the driver's library, or unset it",
                          dlerror());
    }
    if (dlsym(RTLD_DEFAULT, "clGetPlatformIDs") != nullptr) return RTLD_DEFAULT;
    std::string reason;
    for (const char* name : {"libOpenCL.so.1", "libOpenCL.so", "libmali.so.1", "libmali.so",
                             "libGLES_mali.so", "libPVROCL.so.1"}) {
        if (void* library = dlopen(name, RTLD_LAZY)) return library;
        if (reason.empty()) reason = dlerror();
    }
    throw NoOpenCl(
        "no OpenCL library was found ({})\n"
        "  install the device's driver; if its library has another name, set ESPALIER_OPENCL to it",
        reason);
}

template <class Function>
void look_up(void* library, const char* name, Function& function) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    if (function == nullptr)
        throw DeviceError("the OpenCL library has no {}\n  it must be of version 1.1 or later",
                          name);
}

}  // namespace

const Driver& opencl() {
    static const Driver driver = [] {
        void* library = open_library();
        Driver found{};
#define ESPALIER_LOOK_UP(name) look_up(library, #name, found.name);
        ESPALIER_OPENCL_FUNCTIONS(ESPALIER_LOOK_UP)
#undef ESPALIER_LOOK_UP
        return found;
    }();
    return driver;
}

std::unique_lock<std::mutex> lock_driver() {
    static std::mutex mutex;
    return std::unique_lock(mutex);
}

}  // namespace espalier
