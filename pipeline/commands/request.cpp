#include "pipeline/commands/request.h"

#include <algorithm>

#include "graph/ports.h"
#include "graph/reference/halves.h"
#include "pipeline/config/profile.h"
#include "pipeline/deploy/timing.h"
#include "runtime/open_engine.h"

namespace espalier {

void check_positive(std::string_view flag, std::optional<double> value, double most) {
    if (!value || (*value > 0 && *value <= most)) return;
    throw InputError("{} is {}, and must be a number above 0 and at most {:g}", flag, *value, most);
}

void check_seconds(std::string_view flag, std::optional<double> value) {
    constexpr double day_s = 86400;
    check_positive(flag, value, day_s);
}

void check_excludes(Given one, std::initializer_list<Given> others) {
    for (const Given& other : others) {
        if (one.given && other.given) throw InputError("{} excludes {}", one.flag, other.flag);
    }
}

void check_board_request(const BoardRequest& request) {
    check_excludes({"--runner", request.runner.has_value()},
                   {{"--toolchain", request.toolchain.has_value()}});
    check_seconds("--timeout", request.timeout_s);
}

std::vector<Shape> parse_shapes(const std::vector<std::string>& texts) {
    std::vector<Shape> shapes(texts.size());
    at_place("--shape", [&] { std::ranges::transform(texts, shapes.begin(), parse_shape); });
    return shapes;
}

ModelFile model_file(const ModelRequest& request) {
    return {request.path, request.weights, request.outputs, parse_shapes(request.input_shapes)};
}

ModelFile file_to_run(const ModelRequest& request) {
    ModelFile file = model_file(request);
    file.half = request.half;
    file.keeps_halves = true;
    return file;
}

void refuse_fillers(const ModelFile& file) {
    if (!has_only_fillers(file)) return;
    throw InputError("{}: a .prototxt holds no weights\n  name its .caffemodel with --weights",
                     file.path.string());
}

void warn_of(const std::vector<std::string>& warnings, Observer& observer) {
    for (const std::string& warning : warnings) observer.warn(warning);
}

LoadedModel announced(LoadedModel model, const ModelFile& file, Observer& observer) {
    warn_of(model.warnings, observer);
    if (asks_for_halves(model.graph))
        observer.note(
            "this asks for halves: a GPU's kernels, the `wide` ones, run in them, and all others "
            "in floats");
    if (model.graph.tail) observer.note(describe_tail(model.graph));
    if (has_only_fillers(file))
        observer.note(
            "there is no --weights, so these are the fillers' weights, and not pruned ones");
    observer.throw_if_stopped();
    return model;
}

EngineChoice choice_of(const EngineRequest& request) {
    if (request.threads && (*request.threads < 1 || *request.threads > most_threads))
        throw InputError("--threads is {}, and must be from 1 to {}", *request.threads,
                         most_threads);
    EngineChoice choice{{}, request.device, static_cast<int>(request.threads.value_or(0))};
    if (request.name)
        choice.engine = at_place("--engine", [&] { return parse_engine(*request.name); });
    if (choice.engine != EngineKind::reference) return completed(choice);
    if (request.threads)
        throw InputError("the reference engine has one thread\n  leave out --threads");
    return choice;
}

Profile profile_of(const BoardRequest& request, bool elsewhere) {
    std::string name = request.name.value_or("host");
    if (lower_case(name) == "host" && (elsewhere || !request.host.empty())) name = "linux";
    Profile profile = at_place("--board", [&] { return load_profile(name); });
    const EngineChoice choice = choice_of(request.engine);
    if (choice.engine) {
        profile.engine = choice.engine;
        if (!choice.device.empty()) profile.opencl.device = choice.device;
        if (choice.engine != EngineKind::native) profile.threads.reset();
    }
    if (choice.threads > 0) profile.threads = choice.threads;
    if (request.timeout_s) profile.timing.timeout_s = *request.timeout_s;
    if (request.runner || request.toolchain) {
        profile.runner = request.runner;
        profile.toolchain = request.toolchain;
    }
    return profile;
}

void refuse_vendor(const Profile& profile) {
    if (profile.vendor.empty()) return;
    throw InputError(
        "board '{}' runs {}, and not Espalier's kernels\n  `espalier export --board` writes its "
        "file",
        profile.name, profile.vendor);
}

Target own_runtime_target(const BoardRequest& request) {
    check_board_request(request);
    Target target{profile_of(request), request.host};
    refuse_vendor(target.profile);
    check_host(target);
    return target;
}

}  // namespace espalier
