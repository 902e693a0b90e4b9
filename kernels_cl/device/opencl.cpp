#include "kernels_cl/device/opencl.h"

#include "base/error.h"

namespace espalier {

void check_cl(cl_int status, std::string_view action) {
    if (status == CL_SUCCESS) return;
    const bool memory = status == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                        status == CL_OUT_OF_RESOURCES || status == CL_OUT_OF_HOST_MEMORY;
    throw DeviceError(
        "the OpenCL device failed to {} (error {})\n  {}", action, status,
        memory ? "it is short of memory: use a smaller batch or input, or another --device"
               : "check its driver with clinfo, or try another --device");
}

}  // namespace espalier
