// What is known about one kind of board. docs/reference/boards.md has its YAML keys.
#pragma once

#include <algorithm>
#include <filesystem>

#include "export/vendors/restrictions.h"
#include "runtime/engine_choice.h"
#include "sparsity/settings.h"

namespace espalier {

enum class Transport { local, qemu, ssh, adb };
inline constexpr Names<Transport, 4> transport_names{{"local", "qemu", "ssh", "adb"}};

enum class Architecture { x86_64, aarch64, armhf };
inline constexpr Names<Architecture, 3> architecture_names{{"x86_64", "aarch64", "armhf"}};

struct Limits {
    /// On the 95th percentile, at every shape.
    std::optional<double> budget_ms;
    std::optional<std::int64_t> memory_bytes;
    std::optional<std::int64_t> file_bytes;
    /// What a stage pruned for: a budget at the first shape only.
    std::optional<double> first_budget_ms;

    std::optional<double> budget_at(std::size_t shape) const {
        if (shape > 0 || !first_budget_ms) return budget_ms;
        return std::min(*first_budget_ms, budget_ms.value_or(*first_budget_ms));
    }

    /// These, and the `others` where these have none.
    Limits before(const Limits& others) const {
        return {budget_ms ? budget_ms : others.budget_ms,
                memory_bytes ? memory_bytes : others.memory_bytes,
                file_bytes ? file_bytes : others.file_bytes,
                first_budget_ms ? first_budget_ms : others.first_budget_ms};
    }

    bool operator==(const Limits&) const = default;
};

/// A limit lowers what the driver reports, and never raises it.
struct OpenClProfile {
    /// As `EngineChoice` takes it.
    std::string device;
    std::optional<std::int64_t> work_group;
    std::optional<std::int64_t> local_bytes;
    std::optional<std::int64_t> memory_bytes;
    /// What to do on a board that has no OpenCL.
    std::string install;
};

/// Of one that is in neither list, it is unknown.
struct Patterns {
    std::vector<Pattern> pay;
    std::vector<Pattern> do_not_pay;
    /// Besides whole filters, where Espalier runs an int8 model.
    std::vector<Pattern> pay_in_int8;
};

struct ProfileTiming {
    /// For a `vendor`: a shell command that prints milliseconds.
    std::string command;
    /// For each command on the board.
    double timeout_s = 300;
};

struct Profile {
    std::string name;
    std::string description;
    /// What a timing measures, in words.
    std::string processor = "its processor";
    /// Whether Espalier has been run on such hardware.
    bool tested = false;
    Transport transport = Transport::ssh;
    /// Empty for any.
    std::vector<Architecture> architectures;
    /// The runtime that runs the model, if it is not Espalier's.
    std::string vendor;
    /// Unset, it follows from `opencl`.
    std::optional<EngineKind> engine;
    /// For the native engine.
    std::optional<std::int64_t> threads;
    OpenClProfile opencl;
    Restrictions reads;
    Patterns patterns;
    /// In floats. `pattern: filters` leaves multiples of it.
    std::int64_t vector_width = default_vector_width;
    Limits limits;
    ProfileTiming timing;
    /// On the board, from the login's own.
    std::string folder = ".cache/espalier";
    /// NAME=VALUE, for what runs on the board.
    std::vector<std::string> environment;
    /// In place of the runner that would be found: one that is built, or a CMake toolchain file.
    std::optional<std::filesystem::path> runner;
    std::optional<std::filesystem::path> toolchain;

    bool is_remote() const { return transport == Transport::ssh || transport == Transport::adb; }

    /// Only OpenCL has work-groups and local memory to limit, and the native engine has one device.
    EngineChoice engine_choice() const {
        const bool limited = opencl.work_group || opencl.local_bytes;
        const auto kind = !engine && threads   ? EngineKind::native
                          : !engine && limited ? EngineKind::opencl
                                               : engine;
        return {kind, kind == EngineKind::native ? "" : opencl.device,
                static_cast<int>(threads.value_or(0))};
    }
};

/// A profile, and where the board is.
struct Target {
    Profile profile;
    /// As ssh or adb takes it; empty for this machine.
    std::string host;
};

struct ShippedProfile {
    std::string_view name;
    std::string_view yaml;
};

/// The files in boards/profiles, which the build embeds.
const std::vector<ShippedProfile>& shipped_profiles();

}  // namespace espalier
