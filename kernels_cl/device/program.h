// OpenCL programs: their embedded source, and a cache of their builds in memory and on disk.
#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>

#include "base/cache_folder.h"
#include "kernels_cl/device/discovery.h"

namespace espalier {

/// The build embeds NAME.cl as the constant NAME_cl, in the header NAME.cl.h.
struct Program {
    std::string_view name;
    /// One after another, they are its source.
    std::span<const char* const> parts;
};

/// The constants that one build of a program is specialised for.
struct Defines {
    std::string text;
    /// Arithmetic flushes denormals, which are very slow on CPUs. Selection must keep them.
    bool flush_denormals = true;
    /// It is built and launched in the wide shape, whatever the device's own.
    bool wide = false;
    /// The registers that a work-item may use, where the compiler can be told; 0 leaves it free.
    int registers = 0;

    Defines& set(std::string_view name, std::string_view value);
    Defines& set(std::string_view name, std::int64_t value);
};

/// Has `watcher` told of each program as the driver begins to build it, and of an empty name at the
/// end. It is for `main` to call, before any thread starts.
void watch_builds(void (*watcher)(std::string_view program));

/// A file on disk is keyed by source, defines, device and driver. One that is damaged, or cannot be
/// written, only costs a compile.
class ProgramCache {
public:
    ProgramCache(Handle<cl_context> context, OpenClDevice device, const DeviceInfo& info,
                 std::filesystem::path folder);

    /// Throws DeviceError, with the compiler's log, if the program does not build.
    cl_program get(const Program& program, const Defines& defines);

    /// How many programs were compiled from source rather than found.
    int compiled() const { return compiled_; }

private:
    Handle<cl_program> load(const std::filesystem::path& file, const char* options) const;
    Handle<cl_program> compile(std::string_view name, const std::string& source,
                               const char* options) const;

    Handle<cl_context> context_;
    cl_device_id device_;
    std::string_view language_;
    bool takes_registers_;
    std::string identity_;
    std::filesystem::path folder_;
    std::map<std::string, Handle<cl_program>> programs_;
    int compiled_ = 0;
};

}  // namespace espalier
