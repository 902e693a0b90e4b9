#include "kernels_cl/device/program.h"

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

void (*build_watcher)(std::string_view) = [](std::string_view) {};

/// One program is built at a time, so no two threads write one file of a cache, ours or the
/// driver's.
class Building {
public:
    explicit Building(const Program& program) { build_watcher(program.name); }
    Building(const Building&) = delete;
    Building& operator=(const Building&) = delete;
    ~Building() { build_watcher({}); }

private:
    std::unique_lock<std::mutex> lock_ = lock_driver();
};

/// A cached file is this line and then the driver's binary, which drivers do not check themselves.
std::string header_for(std::string_view binary) {
    return fmt::format("espalier-program 1 {:016x}\n", hash_bytes(binary));
}

void store(cl_program program, const fs::path& file) {
    std::size_t size = 0;
    if (opencl().clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr) !=
        CL_SUCCESS)
        return;
    std::string binary(size, '\0');
    char* destination = binary.data();
    if (opencl().clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof destination, &destination,
                                  nullptr) != CL_SUCCESS)
        return;
    try {
        make_folder(file.parent_path());
        write_file(file, header_for(binary) + binary);
    } catch (const StorageError&) {
        return;  // The next run compiles again.
    }
}

}  // namespace

Defines& Defines::set(std::string_view name, std::string_view value) {
    text += fmt::format("#define {} {}\n", name, value);
    return *this;
}

Defines& Defines::set(std::string_view name, std::int64_t value) {
    return set(name, std::to_string(value));
}

void watch_builds(void (*watcher)(std::string_view program)) {
    build_watcher = watcher;
}

ProgramCache::ProgramCache(Handle<cl_context> context, OpenClDevice device, const DeviceInfo& info,
                           fs::path folder)
    : context_(std::move(context)),
      device_(device.id),
      language_(device.opencl_c_1_1 ? "1.1" : "1.2"),
      takes_registers_(device.has_nvidia_options),
      identity_(fmt::format("{}\n{}\n{}\n", info.platform, info.name, info.driver)),
      folder_(std::move(folder)) {}

cl_program ProgramCache::get(const Program& program, const Defines& defines) {
    // Without -w, PoCL writes to stderr about conditions that the defines have made constant.
    std::string options = fmt::format("-w -cl-std=CL{}{}", language_,
                                      defines.flush_denormals ? " -cl-denorms-are-zero" : "");
    if (takes_registers_ && defines.registers > 0)
        options += fmt::format(" -cl-nv-maxrregcount={}", defines.registers);
    const std::string key = fmt::format("{} {}\n{}", program.name, options, defines.text);
    Handle<cl_program>& built = programs_[key];
    if (built) return built.get();

    const Building building(program);
    std::string source;
    for (const char* part : program.parts) source += part;
    const fs::path file = folder_ / fmt::format("{}-{:016x}.bin", program.name,
                                                hash_bytes(source, hash_bytes(identity_ + key)));
    if (!folder_.empty()) built = load(file, options.c_str());
    if (!built) {
        built = compile(program.name, defines.text + source, options.c_str());
        ++compiled_;
        if (!folder_.empty()) store(built.get(), file);
    }
    return built.get();
}

Handle<cl_program> ProgramCache::load(const fs::path& file, const char* options) const {
    if (std::error_code ignored; !fs::exists(file, ignored)) return nullptr;
    try {
        const std::string bytes = read_file(file);
        const std::string_view binary = std::string_view(bytes).substr(bytes.find('\n') + 1);
        if (!bytes.starts_with(header_for(binary))) return nullptr;
        const std::size_t size = binary.size();
        const auto* data = reinterpret_cast<const unsigned char*>(binary.data());
        auto program = create_cl("load a program", opencl().clReleaseProgram,
                                 opencl().clCreateProgramWithBinary, context_.get(), 1, &device_,
                                 &size, &data, nullptr);
        check_cl(opencl().clBuildProgram(program.get(), 1, &device_, options, nullptr, nullptr),
                 "load a program");
        return program;
    } catch (const Error&) {
        return nullptr;
    }
}

Handle<cl_program> ProgramCache::compile(std::string_view name, const std::string& source,
                                         const char* options) const {
    const char* text = source.c_str();
    auto program = create_cl("take a program", opencl().clReleaseProgram,
                             opencl().clCreateProgramWithSource, context_.get(), 1, &text, nullptr);
    const cl_int status =
        opencl().clBuildProgram(program.get(), 1, &device_, options, nullptr, nullptr);
    if (status == CL_SUCCESS) return program;

    std::size_t size = 0;
    opencl().clGetProgramBuildInfo(program.get(), device_, CL_PROGRAM_BUILD_LOG, 0, nullptr, &size);
    std::string log(size, '\0');
    opencl().clGetProgramBuildInfo(program.get(), device_, CL_PROGRAM_BUILD_LOG, size, log.data(),
                                   nullptr);
    throw DeviceError(
        "the OpenCL device failed to compile {} (error {})\n"
        "  it needs OpenCL C 1.1 or later, and room on disk for the driver's cache\n{}",
        name, status, log.c_str());
}

}  // namespace espalier
