// One open OpenCL device: its memory, its queue, and kernels bound to their arguments.
#pragma once

#include <array>
#include <functional>
#include <span>

#include "kernels_cl/device/program.h"

namespace espalier {

/// Device memory for `size` four-byte elements. Copies share it. An empty one is a null pointer.
struct Buffer {
    Handle<cl_mem> memory;
    std::int64_t size = 0;
};

/// Work with its arguments bound, to be queued any number of times. It keeps its buffers alive, and
/// must not outlive its device.
struct Launch {
    std::string name;
    std::function<void()> enqueue;
};

/// One launch that queues `parts` in order.
Launch in_sequence(std::string name, std::vector<Launch> parts);

/// As an argument: this many floats of local memory.
struct LocalFloats {
    std::int64_t count;
};

/// A kernel's argument: a buffer, local memory, or plain data. Every integer becomes an `int`.
struct Argument {
    Argument(Buffer value) : buffer(std::move(value)), size(sizeof(cl_mem)) {}
    Argument(LocalFloats local) : size(local.count * sizeof(float)) {}

    template <class Value>
    Argument(const Value& value) {
        using Sent = std::conditional_t<std::is_integral_v<Value>, cl_int, Value>;
        static_assert(std::is_trivially_copyable_v<Sent> && !std::is_same_v<Sent, double>);
        const auto sent = static_cast<Sent>(value);
        size = sizeof sent;
        bytes.assign(reinterpret_cast<const char*>(&sent), size);
    }

    Buffer buffer;
    std::string bytes;
    std::size_t size = 0;
};

/// How many work-items run. In the vector shape each is a work-group of its own. In the wide one
/// the first axis is rounded up to whole work-groups, so a kernel must check its index there.
struct Grid {
    std::int64_t x = 1;
    std::int64_t y = 1;
    std::int64_t z = 1;
    /// `x` counts teams that each share one reduction (see team.cl), and not work-items.
    bool teams = false;
};

/// When a launch's first kernel started, from the start of the first launch, and the time in its
/// kernels.
struct Interval {
    double start_ms = 0;
    double ms = 0;
};

/// A moment in the device's queue.
using Event = Handle<cl_event>;

/// Asks for a device that only counts memory: it builds no program, and its launches cannot run.
struct Rehearsal {};

class Device {
public:
    explicit Device(DeviceInfo info,
                    const std::filesystem::path& cache_folder = default_cache_folder());
    Device(DeviceInfo info, Rehearsal);
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;
    ~Device();

    const DeviceInfo& info() const { return info_; }
    bool wide() const { return info_.shape == KernelShape::wide; }
    /// Floats that a work-item handles at once: VEC in the kernels.
    int lanes() const { return wide() ? 1 : info_.vector_width; }
    cl_command_queue queue() const { return queue_.get(); }
    int programs_compiled() const { return programs_.compiled(); }

    /// Throws InputError if it would not fit beside the buffers that exist.
    Buffer allocate(std::int64_t size);
    /// The most that was allocated at once since the last call.
    std::int64_t take_peak_bytes();
    /// Part of an allocated buffer. `offset` is a multiple of `slice_alignment`.
    Buffer slice(const Buffer& whole, std::int64_t offset, std::int64_t size) const;
    std::int64_t slice_alignment() const { return info_.alignment_bytes / element_bytes; }
    /// A launch that is built round another, which may use the `inner` one, takes the `outer`.
    /// Lists of weights have their own.
    enum class Workspace { inner, outer, lists };
    /// At least `size` elements that any launch may overwrite while it runs.
    Buffer workspace(std::int64_t size, Workspace which = Workspace::inner);

    template <class Element>
    Buffer upload(const std::vector<Element>& values) {
        Buffer buffer = allocate(std::ssize(values));
        write(buffer, values);
        return buffer;
    }

    /// Whether a write returns only once its values have been copied. If not, they must stay as
    /// they are until the next `read` or `wait`.
    enum class Copying { now, queued };

    template <class Element>
    void write(const Buffer& buffer, const std::vector<Element>& values,
               Copying when = Copying::now) {
        static_assert(sizeof(Element) == element_bytes);
        write_elements(buffer, values.data(), std::ssize(values), when);
    }

    /// Waits for all queued work, and fills `values` from the first elements.
    void read(const Buffer& buffer, std::span<float> values);
    std::vector<float> read(const Buffer& buffer, std::int64_t count);

    /// Only queues the reading. `values` must last until the event has been waited for.
    Event read_later(const Buffer& buffer, std::span<float> values);
    /// For the work up to the event, while what was queued after it goes on.
    static void wait_for(const Event& event);

    /// For all queued work. It reports no failure, so it can follow one.
    void wait() {
        if (queue_) opencl().clFinish(queue());
    }

    /// Builds `program` if need be, with VEC and WIDE added to `defines`, and binds one of its
    /// kernels.
    Launch bind(const Program& program, const char* kernel, Defines defines, Grid grid,
                std::vector<Argument> arguments);

    /// Has `bind` tell `listener` of each kernel, before the driver sees it.
    void before_binding(std::function<void(const char* kernel)> listener) {
        before_binding_ = std::move(listener);
    }

    /// Runs the launches, and times each on the device.
    std::vector<Interval> profile(std::span<const Launch> launches);
    /// Lets `profile` see the work that a library has queued, from one event to another.
    void note_work(Event first, Event last) {
        if (profiling_) events_.emplace_back(std::move(first), std::move(last));
    }

    /// Has `release` run once, as the device closes, for a library that holds on to its context.
    void before_closing(const std::string& library, void (*release)()) {
        releases_[library] = release;
    }

    static constexpr std::int64_t element_bytes = 4;

private:
    void write_elements(const Buffer& buffer, const void* values, std::int64_t count, Copying when);
    std::size_t work_group_size(cl_kernel kernel) const;

    DeviceInfo info_;
    Handle<cl_context> context_;
    Handle<cl_command_queue> queue_;
    ProgramCache programs_;
    std::shared_ptr<std::int64_t> allocated_bytes_ = std::make_shared<std::int64_t>(0);
    std::int64_t peak_bytes_ = 0;
    std::map<Workspace, std::pair<Handle<cl_mem>::weak_type, std::int64_t>> workspaces_;
    std::map<std::string, void (*)()> releases_;
    std::function<void(const char*)> before_binding_;
    bool profiling_ = false;
    std::vector<std::pair<Event, Event>> events_;
};

}  // namespace espalier
