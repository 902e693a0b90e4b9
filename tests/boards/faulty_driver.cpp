// An OpenCL library that passes everything on to the real one, but for the fault that the variable
// FAULT names. Tests give its path as ESPALIER_OPENCL.
//   kernel    the convolution's bias is doubled
//   hang      reading a result never returns, and it says so in the file `hanging`
//   crash     reading a result ends the process
//   old       it claims OpenCL C 1.1, and refuses to build anything newer
//   dsp       as `old`, with a C66x's name, type, limits and product of bytes; it saves each
//             program as `program-N.cl`
//   rounding  int8's rounding only clips
//   compiler  building a convolution is a segmentation fault
//   diary     nothing is wrong, and each read adds the kernel that ran last to the file `diary`
//   waits     nothing is wrong, and each wait for the whole queue adds to the file `waits`

#include <CL/cl.h>
#include <dlfcn.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <numeric>
#include <string>

namespace {

bool has_fault(std::string_view name) {
    const char* fault = std::getenv("FAULT");
    return fault != nullptr && fault == name;
}

bool is_old() {
    return has_fault("old") || has_fault("dsp");
}

/// A C66x reports a work-group of 2^30, which it cannot run.
constexpr cl_ulong dsp_local_bytes = 128 << 10;
constexpr size_t dsp_work_group = 128;

template <class Value>
void answer(void* place, Value value) {
    std::memcpy(place, &value, sizeof value);
}

/// As TI's compiler guide describes it.
constexpr const char* dotpsu4 = R"(
#define TERM(a, b, i) ((char)((a) >> 8 * i) * (uchar)((b) >> 8 * i))
#define _dotpsu4(a, b) (TERM(a, b, 0) + TERM(a, b, 1) + TERM(a, b, 2) + TERM(a, b, 3))
)";

void note_wait(bool waits) {
    if (waits && has_fault("waits")) std::ofstream("waits", std::ios::app) << '\n';
}

std::string last_source;
cl_kernel last_kernel = nullptr;

template <class Function>
Function real(Function, const char* name) {
    return reinterpret_cast<Function>(dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), name));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char** strings,
                                     const size_t* lengths, cl_int* status) {
    std::string source = strings[0];
    for (const char* right : {"bias[channel] : 0.0f)", "for_rows(bias + "}) {
        if (const std::size_t at = source.find(right);
            has_fault("kernel") && at != std::string::npos)
            source.insert(at, "2 * ");
    }
    if (has_fault("rounding")) source.insert(0, "#undef rint\n#define rint(x) (x)\n");
    if (has_fault("dsp")) source.insert(0, dotpsu4);
    if (static int saved = 0; has_fault("dsp"))
        std::ofstream("program-" + std::to_string(getpid()) + "-" + std::to_string(++saved) + ".cl")
            << source;
    last_source = source;
    const char* text = source.c_str();
    return real(clCreateProgramWithSource, __func__)(context, count, &text, lengths, status);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void* to, cl_uint waits, const cl_event* list,
                           cl_event* event) {
    note_wait(blocking == CL_TRUE);
    if (has_fault("diary")) std::ofstream("diary", std::ios::app) << last_kernel << '\n';
    if (has_fault("crash")) std::raise(SIGKILL);
    if (has_fault("hang")) std::ofstream("hanging").close();
    while (has_fault("hang")) pause();
    return real(clEnqueueReadBuffer, __func__)(queue, buffer, blocking, offset, size, to, waits,
                                               list, event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t size, const void* from, cl_uint waits, const cl_event* list,
                            cl_event* event) {
    note_wait(blocking == CL_TRUE);
    return real(clEnqueueWriteBuffer, __func__)(queue, buffer, blocking, offset, size, from, waits,
                                                list, event);
}

cl_int clFinish(cl_command_queue queue) {
    note_wait(true);
    return real(clFinish, __func__)(queue);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                              const size_t* offset, const size_t* global, const size_t* local,
                              cl_uint waits, const cl_event* list, cl_event* event) {
    last_kernel = kernel;
    if (has_fault("dsp")) {
        cl_ulong local_bytes = 0;
        clGetKernelWorkGroupInfo(kernel, nullptr, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local_bytes,
                                 &local_bytes, nullptr);
        if (local_bytes > dsp_local_bytes) return CL_OUT_OF_RESOURCES;
        if (local == nullptr ||
            std::accumulate(local, local + axes, size_t{1}, std::multiplies{}) > dsp_work_group)
            return CL_INVALID_WORK_GROUP_SIZE;
    }
    return real(clEnqueueNDRangeKernel, __func__)(queue, kernel, axes, offset, global, local, waits,
                                                  list, event);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* value,
                       size_t* needed) {
    if (has_fault("dsp") && name == CL_DEVICE_NAME) {
        constexpr std::array<char, 21> dsp_name{"TI Multicore C66 DSP"};
        if (needed != nullptr) *needed = dsp_name.size();
        if (value != nullptr) answer(value, dsp_name);
        return CL_SUCCESS;
    }
    const cl_int status = real(clGetDeviceInfo, __func__)(device, name, size, value, needed);
    const std::string_view version = "OpenCL C 1.1";
    if (is_old() && name == CL_DEVICE_OPENCL_C_VERSION && size > version.size())
        std::memcpy(value, version.data(), version.size());
    if (!has_fault("dsp") || value == nullptr) return status;
    if (name == CL_DEVICE_TYPE) answer<cl_device_type>(value, CL_DEVICE_TYPE_ACCELERATOR);
    if (name == CL_DEVICE_LOCAL_MEM_SIZE) answer(value, dsp_local_bytes);
    if (name == CL_DEVICE_MAX_WORK_GROUP_SIZE) answer<size_t>(value, 1 << 30);
    if (name == CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT) answer<cl_uint>(value, 1);
    return status;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void(CL_CALLBACK* notify)(cl_program, void*),
                      void* data) {
    if (is_old() && std::strstr(options, "-cl-std=CL1.1") == nullptr)
        return CL_INVALID_BUILD_OPTIONS;
    if (has_fault("compiler") && last_source.find("void conv") != std::string::npos)
        std::raise(SIGSEGV);
    return real(clBuildProgram, __func__)(program, count, devices, options, notify, data);
}

// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
