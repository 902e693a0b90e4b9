#include "boards/transport/find_runner.h"

#include <thread>

#include "base/cache_folder.h"
#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "boards/runner/measure.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

/// The folder that holds bin/espalier, installed or built: see cmake/Install.cmake.
fs::path& own_prefix() {
    static fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
    return prefix;
}

fs::path source_folder() {
    const fs::path source = own_prefix() / "share/espalier/source";
    return fs::is_regular_file(source) ? fs::path(read_file(source)) : source;
}

std::string_view triplet_of(Architecture architecture) {
    return architecture == Architecture::aarch64 ? "aarch64-linux-gnu" : "arm-linux-gnueabihf";
}

/// An empty `toolchain` builds for this machine.
fs::path build_runner(const Profile& profile, const fs::path& toolchain, std::string_view compiler,
                      Observer& observer) {
    const fs::path source = source_folder();
    if (default_cache_folder().empty())
        throw StorageError(
            "there is no cache folder to build the runner in\n  set ESPALIER_CACHE to one");
    const std::string key =
        source.string() + toolchain.string() + (toolchain.empty() ? "" : read_file(toolchain));
    const fs::path build = default_cache_folder() / fmt::format("runner-{:016x}", hash_bytes(key));
    fs::path runner = build / "bin/espalier-runner";
    if (!fs::exists(runner))
        observer.note(fmt::format("building the runner in {}, which takes a few minutes, once",
                                  build.string()));

    const Profile here{.name = profile.name, .timing = {.timeout_s = 3600}};
    const auto cmake = [&](std::vector<std::string> arguments) {
        arguments.insert(arguments.begin(), "cmake");
        const ProcessResult result = Shell(here, "", observer).run("the runner's build", arguments);
        if (result.status == 0) return;
        if (std::error_code ignored; !fs::exists(runner))
            fs::remove_all(build, ignored);  // CMake would remember the failure.
        throw DeviceError(
            "cannot build the runner for board '{}'{}\n  it needs {}, and: apt install cmake "
            "ninja-build "
            "flatbuffers-compiler libflatbuffers-dev libfmt-dev nlohmann-json3-dev "
            "opencl-c-headers",
            profile.name, quote_tail(result.out + result.err), compiler);
    };
    if (!fs::exists(build / "build.ninja")) {
        cmake({"-G", "Ninja", "-S", source.string(), "-B", build.string(),
               "-DESPALIER_RUNTIME_ONLY=ON", "-DCMAKE_TOOLCHAIN_FILE=" + toolchain.string()});
    }
    cmake({"--build", build.string(), "--parallel",
           std::to_string(std::max(1U, std::thread::hardware_concurrency()))});
    return runner;
}

fs::path build_for_android(const Profile& profile, Architecture architecture, Observer& observer) {
    if (architecture != Architecture::aarch64)
        throw DeviceError(
            "board '{}' runs Android on {}, and there is a runner only for aarch64\n  give one "
            "with --runner, or a --toolchain to build it with",
            profile.name, architecture_names.of(architecture));
    if (environment("ANDROID_NDK_HOME").empty())
        throw DeviceError(
            "board '{}' runs Android, so its runner is built with Android's NDK\n  install r29 or "
            "newer, and set ANDROID_NDK_HOME to its folder",
            profile.name);
    return build_runner(profile, source_folder() / "cmake/toolchains/android.cmake",
                        "the NDK, r29 or newer, in ANDROID_NDK_HOME", observer);
}

}  // namespace

void set_own_prefix(fs::path folder) {
    own_prefix() = std::move(folder);
}

fs::path find_runner(const Profile& profile, Architecture architecture, bool is_android,
                     Observer& observer) {
    if (profile.runner) return fs::absolute(*profile.runner);
    if (profile.toolchain)
        return build_runner(profile, fs::absolute(*profile.toolchain),
                            "a compiler for C++20, such as GCC 11", observer);
    if (is_android) return build_for_android(profile, architecture, observer);
    const std::string_view name = architecture_names.of(architecture);
    const bool native = name == own_architecture();
    fs::path shipped = (native ? own_prefix() : own_prefix() / "share/espalier/boards" / name) /
                       "bin/espalier-runner";
    if (fs::exists(shipped)) return shipped;
    if (native) return build_runner(profile, {}, "g++", observer);
    if (architecture == Architecture::x86_64)
        throw DeviceError(
            "there is no runner for x86_64 here\n  give one with --runner, or a --toolchain to "
            "build it with");
    return build_runner(profile, source_folder() / fmt::format("cmake/toolchains/{}.cmake", name),
                        fmt::format("Debian's g++-{}", triplet_of(architecture)), observer);
}

std::vector<std::string> emulator_for(Architecture architecture) {
    const bool wide = architecture == Architecture::aarch64;
    const std::string program = wide ? "qemu-aarch64" : "qemu-arm";
    const fs::path libraries = fs::path("/usr") / triplet_of(architecture);
    if (run_process({program, "--version"}, 10).status != 0 ||
        !fs::exists(libraries / "lib/libc.so.6")) {
        throw DeviceError("{} or its C library is missing\n  apt install qemu-user libc6-{}-cross",
                          program, wide ? "arm64" : "armhf");
    }
    return {program, "-L", libraries.string()};
}

}  // namespace espalier
