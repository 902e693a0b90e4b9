#include "pipeline/config/profile.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/files.h"
#include "pipeline/config/fields.h"
#include "pipeline/config/sections.h"

namespace espalier {
namespace {

constexpr std::uint64_t max_profile_bytes = 1'000'000;

bool names_a_file(const std::string& board) {
    const std::string name = lower_case(board);
    return name.ends_with(".yaml") || name.ends_with(".yml") || name.find('/') != std::string::npos;
}

const ShippedProfile& shipped_profile(const std::string& board) {
    std::vector<std::string_view> names;
    for (const ShippedProfile& profile : shipped_profiles()) names.push_back(profile.name);
    try {
        return shipped_profiles()[choose(board, names)];
    } catch (const InputError& error) {
        throw InputError("{}\n  or name a profile of your own, ending in .yaml", error.what());
    }
}

constexpr Names<EngineKind, 2> board_engine_names{{"native", "opencl"}};

void opencl_keys(Fields& fields, OpenClProfile& opencl) {
    fields.optional("device", opencl.device, name_text());
    fields.optional("work_group", opencl.work_group, whole_number(1));
    fields.optional("local_memory", opencl.local_bytes, byte_count());
    fields.optional("memory", opencl.memory_bytes, byte_count());
    fields.optional("install", opencl.install, name_text());
}

void reads_int8_keys(Fields& fields, Int8Restrictions& int8) {
    fields.optional("symmetric", int8.symmetric, boolean());
    fields.optional("per_channel", int8.per_channel, boolean());
    fields.optional("float_biases", int8.float_biases, boolean());
}

void reads_keys(Fields& fields, Restrictions& reads) {
    fields.optional("format", reads.format, one_of(model_format_names));
    fields.optional("encodings", reads.encodings, list_of(one_of(encoding_names), 1));
    fields.optional("opset", reads.opset, whole_number(oldest_written_opset));
    fields.optional("fixed_shape", reads.fixed_shape, boolean());
    fields.optional("value_info", reads.value_info, boolean());
    fields.optional("int8", reads.int8, section(reads_int8_keys));
    fields.optional("fallback", reads.fallback, name_text());
    fields.optional("without", reads.without, list_of(name_text()));
    fields.optional("rules", reads.rules, list_of(one_of(rule_names)));
}

void patterns_keys(Fields& fields, Patterns& patterns) {
    const auto list = list_of(pattern_name());
    fields.optional("pay", patterns.pay, list);
    fields.optional("do_not_pay", patterns.do_not_pay, list);
    fields.if_any("pay_in_int8", patterns.pay_in_int8, list);
}

void limits_keys(Fields& fields, Limits& limits) {
    fields.optional("budget_ms", limits.budget_ms, number(positive));
    fields.optional("memory", limits.memory_bytes, byte_count());
    fields.optional("file_size", limits.file_bytes, byte_count());
}

void profile_timing_keys(Fields& fields, ProfileTiming& timing) {
    fields.optional("command", timing.command, name_text());
    fields.optional("timeout_s", timing.timeout_s, number(duration));
}

bool is_assignment(const std::string& text) {
    const std::size_t end =
        text.find_first_not_of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
    return end > 0 && end != std::string::npos && text[end] == '=' && std::isdigit(text[0]) == 0;
}

void profile_keys(Fields& fields, Profile& profile) {
    std::string base;
    fields.optional("extends", base, name_text());
    fields.optional("name", profile.name, name_text());
    fields.optional("description", profile.description, name_text());
    fields.optional("processor", profile.processor, name_text());
    fields.optional("vendor", profile.vendor, name_text());
    fields.optional("tested", profile.tested, boolean());
    fields.optional("transport", profile.transport, one_of(transport_names));
    fields.optional("architecture", profile.architectures, list_of(one_of(architecture_names)));
    fields.optional("engine", profile.engine, one_of(board_engine_names));
    fields.optional("threads", profile.threads, whole_number(1, most_threads));
    fields.optional("opencl", profile.opencl, section(opencl_keys));
    fields.optional("reads", profile.reads, section(reads_keys));
    fields.optional("patterns", profile.patterns, section(patterns_keys));
    fields.optional("vector_width", profile.vector_width, whole_number(1, 1024));
    fields.optional("limits", profile.limits, section(limits_keys));
    fields.optional("timing", profile.timing, section(profile_timing_keys));
    fields.optional("folder", profile.folder, name_text());
    fields.optional("environment", profile.environment, list_of(name_text()));
    fields.optional("runner", profile.runner, file_path());
    fields.optional("toolchain", profile.toolchain, file_path());

    fields.check(std::ranges::all_of(profile.environment, is_assignment), "environment",
                 "each item of environment must be NAME=VALUE");
    fields.check(
        profile.transport != Transport::qemu ||
            (profile.architectures.size() == 1 && profile.architectures[0] != Architecture::x86_64),
        "transport", "qemu needs one architecture: aarch64 or armhf");
    fields.check(profile.timing.command.empty() || !profile.vendor.empty(), "timing",
                 "timing.command is for a vendor's runtime\n  name that with `vendor`");
    const OpenClProfile& opencl = profile.opencl;
    const bool names_opencl = !opencl.device.empty() || opencl.work_group || opencl.local_bytes;
    fields.check(!profile.threads || profile.engine == EngineKind::native ||
                     (!profile.engine && !names_opencl),
                 "threads",
                 "threads is for the native engine, and this board runs OpenCL\n"
                 "  remove it, or to time the board's cores set `engine: native`");
    fields.check(!profile.runner || !profile.toolchain, "toolchain",
                 "runner and toolchain are both given\n  remove one");
}

Yaml parse_profile_yaml(std::string_view bytes, const std::filesystem::path& path) {
    Yaml root = parse_yaml(bytes, {path.string(), path.parent_path()});
    root.key = "the profile";
    return root;
}

/// Adds the keys that `map` lacks, in sections too.
void inherit(Yaml& map, const Yaml& base) {
    for (const Yaml& entry : base.items) {
        const auto own = std::ranges::find(map.items, entry.key, &Yaml::key);
        if (own == map.items.end()) {
            map.items.push_back(entry);
        } else if (own->kind == Yaml::Kind::map && entry.kind == Yaml::Kind::map) {
            inherit(*own, entry);
        }
    }
}

}  // namespace

ValueType<std::string> board_name() {
    return {
        [](const Yaml& yaml) {
            const std::string board = name_text().read(yaml);
            if (names_a_file(board)) return file_path().read(yaml).string();
            return std::string(at_place(yaml.place(), [&] { return shipped_profile(board).name; }));
        },
        [](const std::string& board) {
            Yaml written = name_text().write(board);
            written.quoted = names_a_file(board);
            return written;
        }};
}

std::string profile_text(const std::string& board) {
    return names_a_file(board) ? read_file(board, max_profile_bytes)
                               : std::string(shipped_profile(board).yaml);
}

Profile load_profile(const std::string& board) {
    const std::string text = profile_text(board);
    return parse_profile(
        text, names_a_file(board) ? board : fmt::format("{}.yaml", shipped_profile(board).name));
}

Profile parse_profile(std::string_view bytes, const std::filesystem::path& path) {
    Yaml root = parse_profile_yaml(bytes, path);
    if (const Yaml* extends = root.kind == Yaml::Kind::map ? root.find("extends") : nullptr) {
        const std::string name = name_text().read(*extends);
        if (names_a_file(name))
            throw extends->error(
                "extends takes the name of a shipped profile\n  `espalier boards` lists them");
        const ShippedProfile base =
            at_place(extends->place(), [&] { return shipped_profile(name); });
        inherit(root, parse_profile_yaml(base.yaml, fmt::format("{}.yaml", base.name)));
    }
    Profile profile{.name = path.stem().string()};
    read_section(root, profile_keys, profile);
    return profile;
}

}  // namespace espalier
