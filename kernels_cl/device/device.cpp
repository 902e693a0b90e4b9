#include "kernels_cl/device/device.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/files.h"

namespace espalier {
namespace {

/// A multiple of every GPU's warp or wavefront, and MAX_TEAM in team.cl.
constexpr std::size_t wide_work_group = 128;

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

}  // namespace

Launch in_sequence(std::string name, std::vector<Launch> parts) {
    return {std::move(name), [parts = std::move(parts)] {
                for (const Launch& part : parts) part.enqueue();
            }};
}

Device::Device(DeviceInfo info, const std::filesystem::path& cache_folder)
    : info_(std::move(info)),
      context_(open_context(info_.id)),
      queue_(create_cl("make a queue", opencl().clReleaseCommandQueue,
                       opencl().clCreateCommandQueue, context_.get(), info_.id,
                       CL_QUEUE_PROFILING_ENABLE)),
      programs_(context_, info_, cache_folder) {}

Device::Device(DeviceInfo info, Rehearsal)
    : info_(std::move(info)), programs_(nullptr, info_, {}) {}

Device::~Device() {
    wait();
    for (const auto& library : releases_) library.second();
}

Buffer Device::allocate(std::int64_t size) {
    if (size == 0) return {};
    const std::int64_t bytes = size * element_bytes;
    const auto refuse = [&](const std::string& need) {
        throw InputError(
            "too little device memory: this needs {}\n  use a smaller batch or input, or another "
            "--device",
            need);
    };
    if (bytes > info_.max_buffer_bytes) {
        refuse(fmt::format("a buffer of {}, and {} allows {}", format_bytes(bytes), info_.name,
                           format_bytes(info_.max_buffer_bytes)));
    }
    if (*allocated_bytes_ + bytes > info_.memory_bytes) {
        refuse(fmt::format("at least {}, and {} has {}", format_bytes(*allocated_bytes_ + bytes),
                           info_.name, format_bytes(info_.memory_bytes)));
    }
    const auto release = [total = allocated_bytes_, bytes,
                          real = context_ != nullptr](cl_mem memory) {
        if (real) opencl().clReleaseMemObject(memory);
        *total -= bytes;
    };
    // A rehearsal's handle need only differ from null.
    Buffer buffer{context_ ? create_cl("allocate memory", release, opencl().clCreateBuffer,
                                       context_.get(), CL_MEM_READ_WRITE, bytes, nullptr)
                           : Handle<cl_mem>(reinterpret_cast<cl_mem>(this), release),
                  size};
    peak_bytes_ = std::max(peak_bytes_, *allocated_bytes_ += bytes);
    return buffer;
}

std::int64_t Device::take_peak_bytes() {
    return std::exchange(peak_bytes_, *allocated_bytes_);
}

Buffer Device::slice(const Buffer& whole, std::int64_t offset, std::int64_t size) const {
    if (!context_) return {whole.memory, size};
    const cl_buffer_region region{static_cast<std::size_t>(offset * element_bytes),
                                  static_cast<std::size_t>(size * element_bytes)};
    const auto release = [parent = whole.memory](cl_mem memory) {
        opencl().clReleaseMemObject(memory);
    };
    return {create_cl("divide a buffer", release, opencl().clCreateSubBuffer, whole.memory.get(),
                      CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION, &region),
            size};
}

Buffer Device::workspace(std::int64_t size, Workspace which) {
    auto& largest = workspaces_[which];
    Buffer buffer{largest.first.lock(), largest.second};
    if (!buffer.memory || buffer.size < size) {
        buffer = allocate(size);
        largest = {buffer.memory, size};
    }
    return buffer;
}

void Device::write_elements(const Buffer& buffer, const void* values, std::int64_t count,
                            Copying when) {
    if (count == 0 || !queue_) return;
    check_cl(opencl().clEnqueueWriteBuffer(queue(), buffer.memory.get(), when == Copying::now, 0,
                                           count * element_bytes, values, 0, nullptr, nullptr),
             "take data");
}

void Device::read(const Buffer& buffer, std::span<float> values) {
    if (values.empty()) return wait();
    check_cl(opencl().clEnqueueReadBuffer(queue(), buffer.memory.get(), CL_TRUE, 0,
                                          values.size_bytes(), values.data(), 0, nullptr, nullptr),
             "return a result");
}

std::vector<float> Device::read(const Buffer& buffer, std::int64_t count) {
    std::vector<float> values(count);
    read(buffer, values);
    return values;
}

Event Device::read_later(const Buffer& buffer, std::span<float> values) {
    cl_event event = nullptr;
    check_cl(opencl().clEnqueueReadBuffer(queue(), buffer.memory.get(), CL_FALSE, 0,
                                          values.size_bytes(), values.data(), 0, nullptr, &event),
             "return a result");
    return {event, opencl().clReleaseEvent};
}

void Device::wait_for(const Event& event) {
    cl_event raw = event.get();
    check_cl(opencl().clWaitForEvents(1, &raw), "run a kernel");
}

std::size_t Device::work_group_size(cl_kernel kernel) const {
    if (!wide()) return 1;
    std::size_t limit = 1;
    check_cl(opencl().clGetKernelWorkGroupInfo(kernel, info_.id, CL_KERNEL_WORK_GROUP_SIZE,
                                               sizeof limit, &limit, nullptr),
             "describe a kernel");
    return std::bit_floor(
        std::min({limit, wide_work_group, static_cast<std::size_t>(info_.max_work_group)}));
}

Launch Device::bind(const Program& program, const char* kernel_name, Defines defines, Grid grid,
                    std::vector<Argument> arguments) {
    if (!context_) return {kernel_name, [keep_alive = std::move(arguments)] {}};
    if (before_binding_)
        before_binding_(fmt::format("{} of {}.cl", kernel_name, program.name).c_str());
    defines.set("VEC", lanes()).set("WIDE", wide() ? 1 : 0);
    const auto kernel =
        create_cl("make a kernel", opencl().clReleaseKernel, opencl().clCreateKernel,
                  programs_.get(program, defines), kernel_name);
    for (cl_uint i = 0; i < arguments.size(); ++i) {
        const Argument& argument = arguments[i];
        cl_mem memory = argument.buffer.memory.get();
        const void* value = argument.bytes.empty() ? nullptr : argument.bytes.data();
        check_cl(opencl().clSetKernelArg(kernel.get(), i, argument.size,
                                         memory != nullptr ? &memory : value),
                 "take an argument");
    }
    const std::array<std::size_t, 3> local{work_group_size(kernel.get()), 1, 1};
    const auto group = static_cast<std::int64_t>(local[0]);
    const std::array global{
        static_cast<std::size_t>(grid.teams ? grid.x * group : round_up(grid.x, group)),
        static_cast<std::size_t>(grid.y), static_cast<std::size_t>(grid.z)};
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
