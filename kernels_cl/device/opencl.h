// The OpenCL C API, with owned handles and errors as exceptions.
#pragma once

#include <memory>
#include <string_view>
#include <type_traits>

#include "kernels_cl/device/driver.h"

namespace espalier {

/// Throws DeviceError unless `status` is CL_SUCCESS. `action` completes "the device failed to ...".
void check_cl(cl_int status, std::string_view action);

/// Shared ownership of a cl_mem, a cl_kernel or the like.
template <class Raw>
using Handle = std::shared_ptr<std::remove_pointer_t<Raw>>;

/// Calls a clCreate... function, whose last parameter is its status, and owns the result.
template <class Release, class Create, class... Args>
auto create_cl(std::string_view action, Release release, Create create, Args... args) {
    cl_int status = CL_SUCCESS;
    auto raw = create(args..., &status);
    check_cl(status, action);
    return Handle<decltype(raw)>(raw, release);
}

}  // namespace espalier
