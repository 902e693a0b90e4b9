#include "kernels_cl/device/device.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "base/arithmetic.h"
#include "base/error.h"
#include "engine/conv/wide_schedule.h"

namespace espalier {
namespace {

Handle<cl_context> open_context(cl_device_id device) {
    const auto release = [](cl_context context) {
        const auto lock = lock_driver();
        opencl().clReleaseContext(context);
    };
    const auto create = [&](cl_int* status) {
        const auto lock = lock_driver();
        return opencl().clCreateContext(nullptr, 1, &device, nullptr, nullptr, status);
    };
    return create_cl("open", release, create);
}

cl_ulong nanoseconds(const Event& event, cl_profiling_info moment) {
    cl_ulong value = 0;
    check_cl(opencl().clGetEventProfilingInfo(event.get(), moment, sizeof value, &value, nullptr),
             "time a kernel");
    return value;
}

double milliseconds_between(cl_ulong from, cl_ulong to) {
    return static_cast<double>(to - from) / 1e6;
}

void set_arguments(cl_kernel kernel, const std::vector<Argument>& arguments) {
    cl_uint index = 0;
    const auto set = [&](std::size_t size, const void* value) {
        check_cl(opencl().clSetKernelArg(kernel, index++, size, value), "take an argument");
    };
    for (const auto& [buffer, local_bytes, values] : arguments) {
        for (const std::string& bytes : values) set(bytes.size(), bytes.data());
        cl_mem memory = memory_of(buffer);
        if (values.empty()) set(local_bytes.value_or(sizeof(cl_mem)), buffer ? &memory : nullptr);
    }
}

}  // namespace

Device::Device(DeviceInfo device, const std::filesystem::path& cache_folder)
    : Engine(std::move(device)),
      device_(find_opencl_device(info())),
      context_(open_context(id())),
      queue_(create_cl("make a queue", opencl().clReleaseCommandQueue,
                       opencl().clCreateCommandQueue, context_.get(), id(),
                       CL_QUEUE_PROFILING_ENABLE)),
      programs_(context_, device_, info(), cache_folder) {}

Device::Device(DeviceInfo device, Rehearsal)
    : Engine(std::move(device)), programs_(nullptr, {}, info(), {}) {}

Device::~Device() {
    wait();
    for (const auto& library : releases_) library.second();
}

void Device::wait() {
    if (queue_) opencl().clFinish(queue());
}

std::shared_ptr<void> Device::allocate_bytes(std::int64_t bytes) {
    if (!context_) return std::make_shared<char>();  // A rehearsal's need only differ from null.
    return create_cl("allocate memory", opencl().clReleaseMemObject, opencl().clCreateBuffer,
                     context_.get(), CL_MEM_READ_WRITE, bytes, nullptr);
}

std::shared_ptr<void> Device::slice_bytes(const Buffer& whole, std::int64_t offset,
                                          std::int64_t bytes) {
    if (!context_) return whole.memory;
    const cl_buffer_region region{static_cast<std::size_t>(offset),
                                  static_cast<std::size_t>(bytes)};
    const auto release = [parent = whole.memory](cl_mem memory) {
        opencl().clReleaseMemObject(memory);
    };
    return create_cl("divide a buffer", release, opencl().clCreateSubBuffer, memory_of(whole),
                     CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region);
}

void Device::write_bytes(const Buffer& buffer, std::span<const std::byte> bytes, Copying when) {
    if (!queue_) return;
    check_cl(opencl().clEnqueueWriteBuffer(queue(), memory_of(buffer), when == Copying::now, 0,
                                           bytes.size(), bytes.data(), 0, nullptr, nullptr),
             "take data");
}

void Device::read_bytes(const Buffer& buffer, std::span<std::byte> bytes) {
    check_cl(opencl().clEnqueueReadBuffer(queue(), memory_of(buffer), CL_TRUE, 0, bytes.size(),
                                          bytes.data(), 0, nullptr, nullptr),
             "return a result");
}

Event Device::read_later(const Buffer& buffer, std::span<float> values) {
    cl_event event = nullptr;
    check_cl(opencl().clEnqueueReadBuffer(queue(), memory_of(buffer), CL_FALSE, 0,
                                          values.size_bytes(), values.data(), 0, nullptr, &event),
             "return a result");
    return {event, opencl().clReleaseEvent};
}

void Device::wait_for(const Event& event) {
    cl_event raw = event.get();
    check_cl(opencl().clWaitForEvents(1, &raw), "run a kernel");
}

WorkGroup Device::fit_work_group(cl_kernel kernel, WorkGroup wanted) const {
    std::size_t limit = 1;
    check_cl(opencl().clGetKernelWorkGroupInfo(kernel, id(), CL_KERNEL_WORK_GROUP_SIZE,
                                               sizeof limit, &limit, nullptr),
             "describe a kernel");
    return cut_down(wanted, std::min<std::uint64_t>(limit, info().max_work_group));
}

Handle<cl_kernel> Device::make_kernel(const Program& program, const char* name, Defines defines) {
    if (before_binding_) before_binding_(fmt::format("{} of {}", name, program.name).c_str());
    defines.wide = defines.wide || wide();
    defines.set("VEC", defines.wide ? 1 : lanes()).set("WIDE", defines.wide ? 1 : 0);
    return create_cl("make a kernel", opencl().clReleaseKernel, opencl().clCreateKernel,
                     programs_.get(program, defines), name);
}

WorkGroup Device::fit_work_group(const Program& program, const char* kernel, Defines defines,
                                 WorkGroup wanted) {
    if (!context_) return wanted;
    return fit_work_group(make_kernel(program, kernel, std::move(defines)).get(), wanted);
}

Launch Device::bind(const Program& program, const char* kernel_name, Defines defines, Grid grid,
                    std::vector<Argument> arguments) {
    if (!context_) return {kernel_name, [keep_alive = std::move(arguments)] {}};
    const WorkGroup wanted = defines.wide || wide() ? grid.work_group : WorkGroup{};
    const Handle<cl_kernel> kernel = make_kernel(program, kernel_name, std::move(defines));
    set_arguments(kernel.get(), arguments);
    const auto [across, slices] = fit_work_group(kernel.get(), wanted);
    const auto sizes = [](auto... each) { return std::array{static_cast<std::size_t>(each)...}; };
    const std::array local = sizes(across, slices, 1);
    const std::array global = sizes(grid.teams ? grid.x * across : round_up(grid.x, across),
                                    round_up(grid.y, slices), grid.z);
    return {kernel_name, [this, kernel, global, local, keep_alive = std::move(arguments)] {
                cl_event event = nullptr;
                check_cl(opencl().clEnqueueNDRangeKernel(queue(), kernel.get(), 3, nullptr,
                                                         global.data(), local.data(), 0, nullptr,
                                                         profiling_ ? &event : nullptr),
                         "start a kernel");
                if (!profiling_) return;
                const Event owned(event, opencl().clReleaseEvent);
                note_work(owned, owned);
            }};
}

std::vector<Interval> Device::profile(std::span<const Launch> launches) {
    std::vector<decltype(events_)> events;
    profiling_ = true;
    try {
        for (const Launch& launch : launches) {
            launch.enqueue();
            events.push_back(std::exchange(events_, {}));
        }
    } catch (const DeviceError&) {
        profiling_ = false;
        events_.clear();
        throw;
    }
    profiling_ = false;
    check_cl(opencl().clFinish(queue()), "run a kernel");
    std::vector<Interval> intervals(launches.size());
    std::optional<cl_ulong> origin;
    for (std::size_t i = 0; i < events.size(); ++i) {
        for (const auto& [first, last] : events[i]) {
            const cl_ulong start = nanoseconds(first, CL_PROFILING_COMMAND_START);
            if (!origin) origin = start;
            if (first == events[i][0].first)
                intervals[i].start_ms = milliseconds_between(*origin, start);
            intervals[i].ms +=
                milliseconds_between(start, nanoseconds(last, CL_PROFILING_COMMAND_END));
        }
    }
    return intervals;
}

}  // namespace espalier
