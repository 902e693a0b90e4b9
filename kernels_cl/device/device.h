// One open OpenCL device: an engine's memory and queue, and kernels bound to their arguments. The
// operators are added in opencl_engine.h, which is the class to construct.
#pragma once

#include "engine/engine.h"
#include "kernels_cl/device/argument.h"
#include "kernels_cl/device/program.h"
#include "kernels_cl/device/shared.h"

namespace espalier {

/// How many work-items run. In the vector shape each is a work-group of its own. In the wide one
/// each axis is rounded up to whole work-groups, so a kernel must check its index there.
struct Grid {
    std::int64_t x = 1;
    std::int64_t y = 1;
    std::int64_t z = 1;
    /// `x` counts teams that each share one reduction (see team.cl), and not work-items.
    bool teams = false;
    /// In the wide shape. Its slices lie along the second axis.
    WorkGroup work_group{shared::WIDE_TEAM, 1};
};

/// A moment in the device's queue.
using Event = Handle<cl_event>;

/// Asks for a device that only counts memory: it builds no program, and its launches cannot run.
struct Rehearsal {};

inline cl_mem memory_of(const Buffer& buffer) {
    return static_cast<cl_mem>(buffer.memory.get());
}

class Device : public Engine {
public:
    explicit Device(DeviceInfo device,
                    const std::filesystem::path& cache_folder = default_cache_folder());
    Device(DeviceInfo device, Rehearsal);
    ~Device() override;

    bool wide() const { return info().wide(); }
    /// VEC in the kernels.
    int lanes() const { return info().lanes(); }
    cl_device_id id() const { return device_.id; }
    const OpenClDevice& driver_side() const { return device_; }
    cl_command_queue queue() const { return queue_.get(); }
    int programs_compiled() const { return programs_.compiled(); }

    void wait() final;
    std::vector<Interval> profile(std::span<const Launch> launches) final;
    /// Lets `profile` see the work that a library has queued, from one event to another.
    void note_work(Event first, Event last) {
        if (profiling_) events_.emplace_back(std::move(first), std::move(last));
    }

    /// Only queues the reading. `values` must last until the event has been waited for.
    Event read_later(const Buffer& buffer, std::span<float> values);
    /// For the work up to the event, while what was queued after it goes on.
    static void wait_for(const Event& event);

    /// Builds `program` if need be, with VEC and WIDE added to `defines`, and binds one of its
    /// kernels.
    Launch bind(const Program& program, const char* kernel, Defines defines, Grid grid,
                std::vector<Argument> arguments);

    /// As much of `wanted` as the device and that wide kernel allow.
    WorkGroup fit_work_group(const Program& program, const char* kernel, Defines defines,
                             WorkGroup wanted);

    void before_binding(const std::function<void(const char* kernel)>& listener) final {
        before_binding_ = listener;
    }

    /// Has `release` run once, as the device closes, for a library that holds on to its context.
    void before_closing(const std::string& library, void (*release)()) {
        releases_[library] = release;
    }

private:
    std::shared_ptr<void> allocate_bytes(std::int64_t bytes) final;
    std::shared_ptr<void> slice_bytes(const Buffer& whole, std::int64_t offset,
                                      std::int64_t bytes) final;
    void write_bytes(const Buffer& buffer, std::span<const std::byte> bytes, Copying when) final;
    void read_bytes(const Buffer& buffer, std::span<std::byte> bytes) final;
    Handle<cl_kernel> make_kernel(const Program& program, const char* name, Defines defines);
    WorkGroup fit_work_group(cl_kernel kernel, WorkGroup wanted) const;

    OpenClDevice device_;
    Handle<cl_context> context_;
    Handle<cl_command_queue> queue_;
    ProgramCache programs_;
    std::map<std::string, void (*)()> releases_;
    std::function<void(const char*)> before_binding_;
    bool profiling_ = false;
    std::vector<std::pair<Event, Event>> events_;
};

}  // namespace espalier
