#include "cli/flag_values.h"

#include <fmt/format.h>
#include <algorithm>
#include "base/error.h"
#include "base/files.h"
#include "cli/console.h"
#include "pipeline/config/profile.h"

namespace espalier {

std::unique_ptr<Device> open_device(std::string_view selector) {
    const DeviceInfo info = choose_device(list_devices(), selector);
    print_message(fmt::format("device {}: {} ({})", info.index, info.name, describe_kernels(info)));
    return std::make_unique<Device>(info);
}

void fail_if_any(const std::vector<std::string>& failures) {
    if (!failures.empty()) throw CheckFailure("{}", fmt::join(failures, "\n"));
}

void warn_of(const std::vector<std::string>& warnings) {
    for (const std::string& warning : warnings) print_message("warning: " + warning);
}

std::vector<Shape> parse_shapes(const std::vector<std::string>& texts) {
    std::vector<Shape> shapes(texts.size());
    at_place("--shape", [&] { std::ranges::transform(texts, shapes.begin(), parse_shape); });
    return shapes;
}

ModelFile model_file(const Flags& flags) {
    return {flags.model, flags.weights, flags.cut, parse_shapes(flags.input_shapes)};
}

LoadedModel load_and_warn(const ModelFile& file, const std::vector<Shape>& to_run_on) {
    return with_warnings_printed(file, load_model_for(file, to_run_on));
}

LoadedModel with_warnings_printed(const ModelFile& file, LoadedModel model) {
    warn_of(model.warnings);
    if (has_only_fillers(file))
        print_message(
            "there is no --weights, so these are the fillers' weights, and not pruned ones");
    return model;
}

void refuse_fillers(const ModelFile& file) {
    if (!has_only_fillers(file)) return;
    throw InputError("{}: a .prototxt holds no weights\n  name its .caffemodel with --weights",
                     file.path.string());
}

void refuse_to_overwrite(const std::string& output, const std::filesystem::path& input) {
    if (std::error_code missing; std::filesystem::equivalent(output, input, missing)) {
        throw InputError("{}: this is also an input, and would be lost\n  write to another file",
                         output);
    }
}

void refuse_to_overwrite_model(const std::string& output, const Flags& flags) {
    refuse_to_overwrite(output, flags.model);
    for (const auto& source : weight_files(model_file(flags))) refuse_to_overwrite(output, source);
}

Profile profile_of(const Flags& flags) {
    const bool here = lower_case(flags.board.value_or("host")) == "host";
    const std::string board =
        here && (!flags.host.empty() || flags.from) ? "linux" : flags.board.value_or("host");
    Profile profile = at_place("--board", [&] { return load_profile(board); });
    const auto bytes = [](const char* flag, const std::optional<std::string>& text) {
        return text ? std::optional(at_place(flag, [&] { return parse_bytes(*text); }))
                    : std::nullopt;
    };
    profile.limits = Limits{flags.budget_ms, bytes("--max-memory", flags.max_memory),
                            bytes("--max-file-size", flags.max_file_size)}
                         .before(profile.limits);
    if (!flags.device.empty()) profile.opencl.device = flags.device;
    if (flags.timeout_s) profile.timing.timeout_s = *flags.timeout_s;
    if (flags.runner || flags.toolchain) {
        profile.runner = flags.runner;
        profile.toolchain = flags.toolchain;
    }
    if (flags.timing_command) {
        if (profile.vendor.empty())
            throw InputError(
                "--command is for a vendor's runtime, and board '{}' runs Espalier's\n  `espalier "
                "boards` lists them",
                profile.name);
        profile.timing.command = *flags.timing_command;
    }
    return profile;
}

}  // namespace espalier
