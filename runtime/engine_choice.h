// What a user may say about the engine that runs a model.
#pragma once

#include <optional>
#include <string>

#include "engine/device/device_info.h"

namespace espalier {

/// `command` is a vendor's runtime, timed by the user's own command.
enum class EngineKind { native, opencl, reference, command };
inline constexpr Names<EngineKind, 4> engine_names{{"native", "opencl", "reference", "command"}};

/// Of those that a user may ask for.
inline EngineKind parse_engine(std::string_view name) {
    return static_cast<EngineKind>(choose(name, {"native", "opencl", "reference"}));
}

/// Whether it is one of those that Espalier opens, and can time layer by layer.
constexpr bool has_kernels(EngineKind kind) {
    return kind == EngineKind::native || kind == EngineKind::opencl;
}

inline EngineKind engine_of(const DeviceInfo& device) {
    return is_native(device) ? EngineKind::native : EngineKind::opencl;
}

struct EngineChoice {
    /// Unset, it follows from the `device`.
    std::optional<EngineKind> engine;
    /// A device's index, its type or part of its name; or an engine's name. If it is empty, a GPU
    /// or accelerator wins over the processor, and on the processor the native engine wins.
    std::string device;
    /// For the native engine; 0 for its default.
    int threads = 0;
};

}  // namespace espalier
