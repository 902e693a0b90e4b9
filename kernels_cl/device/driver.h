// The OpenCL library, opened at run time, so that a board needs no particular one to link against.
#pragma once

#include <CL/cl.h>

#include <mutex>

namespace espalier {

/// All are in OpenCL 1.1.
// clang-format off
#define ESPALIER_OPENCL_FUNCTIONS(EACH) \
    EACH(clBuildProgram) EACH(clCreateBuffer) EACH(clCreateCommandQueue) EACH(clCreateContext) \
    EACH(clCreateKernel) EACH(clCreateProgramWithBinary) EACH(clCreateProgramWithSource) \
    EACH(clCreateSubBuffer) EACH(clEnqueueNDRangeKernel) EACH(clEnqueueReadBuffer) \
    EACH(clEnqueueWriteBuffer) EACH(clFinish) EACH(clGetDeviceIDs) EACH(clGetDeviceInfo) \
    EACH(clGetEventProfilingInfo) EACH(clGetKernelWorkGroupInfo) EACH(clGetPlatformIDs) \
    EACH(clGetPlatformInfo) EACH(clGetProgramBuildInfo) EACH(clGetProgramInfo) \
    EACH(clReleaseCommandQueue) EACH(clReleaseContext) EACH(clReleaseEvent) \
    EACH(clReleaseKernel) EACH(clReleaseMemObject) EACH(clReleaseProgram) EACH(clSetKernelArg) \
    EACH(clWaitForEvents)
// clang-format on

struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is being declared.
#define ESPALIER_DECLARE(name) decltype(&::name) name;
    ESPALIER_OPENCL_FUNCTIONS(ESPALIER_DECLARE)
#undef ESPALIER_DECLARE
};

/// The library that ESPALIER_OPENCL names; else one that the process already has; else the first of
/// the usual names. Throws NoOpenCl if there is none, and DeviceError if it is not whole.
const Driver& opencl();

/// Held while the driver starts, opens a device or builds a program. OpenCL lets several threads do
/// so at once, but PoCL crashes.
std::unique_lock<std::mutex> lock_driver();

}  // namespace espalier
