#include "runtime/open_engine.h"

#include <algorithm>

#include "base/error.h"
#include "kernels_cl/opencl_engine.h"
#include "kernels_cpu/native_engine.h"

namespace espalier {

EngineChoice completed(EngineChoice choice) {
    if (choice.engine && !has_kernels(*choice.engine))
        throw InputError("only `infer`, `time` and `selftest` take --engine reference");
    const std::string word = lower_case(choice.device);
    const bool fits_native = word.empty() || word == "native" || word == "cpu";
    if (!choice.engine && (!word.empty() || choice.threads != 0))
        choice.engine = fits_native ? EngineKind::native : EngineKind::opencl;
    if (choice.engine == EngineKind::native && !fits_native) {
        throw InputError(
            "the native engine runs on the processor, and the device asked for is '{}'\n"
            "  leave out --device, or give --engine opencl",
            choice.device);
    }
    if (choice.engine == EngineKind::opencl && choice.threads != 0) {
        throw InputError(
            "only the native engine takes a number of threads\n"
            "  leave out --threads, or --engine and --device");
    }
    if (word == "opencl") choice.device.clear();
    return choice;
}

std::vector<DeviceInfo> every_device(int threads) {
    std::vector<DeviceInfo> devices;
    try {
        devices = list_devices();
    } catch (const NoOpenCl&) {
        // The processor is still there.
    } catch (const DeviceError& error) {
        throw DeviceError("{}\n  the native engine needs no driver: give the device `native`",
                          error.what());
    }
    devices.push_back(describe_processor(threads));
    return devices;
}

DeviceInfo chosen_device(const std::vector<DeviceInfo>& devices, const EngineChoice& choice) {
    const EngineChoice whole = completed(choice);
    std::vector<DeviceInfo> others = devices;
    std::erase_if(others, is_native);
    const auto native = std::ranges::find_if(devices, is_native);
    if (native != devices.end() &&
        (whole.engine == EngineKind::native ||
         (!whole.engine && std::ranges::all_of(others, is_cpu_with_driver))))
        return *native;
    if (others.empty())
        throw NoOpenCl("no OpenCL device was found\n  install its driver, or give --engine native");
    return choose_device(others, whole.device);
}

DeviceInfo chosen_device(const EngineChoice& choice) {
    const std::optional<EngineKind> engine = completed(choice).engine;
    if (engine == EngineKind::native) return describe_processor(choice.threads);
    if (!engine) return chosen_device(every_device(), choice);
    try {
        return chosen_device(list_devices(), choice);
    } catch (const NoOpenCl& error) {
        throw NoOpenCl(
            "{}\n  only training needs it on a CPU: to run a model there, give the device `native`",
            error.what());
    }
}

std::unique_ptr<Engine> open_engine(const EngineChoice& choice) {
    const DeviceInfo device = chosen_device(choice);
    if (is_native(device)) return std::make_unique<NativeEngine>(choice.threads);
    return std::make_unique<OpenClEngine>(device);
}

void prepare_engines() {
    pin_pocl_threads();
}

}  // namespace espalier
