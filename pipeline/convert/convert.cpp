#include "pipeline/convert/convert.h"

#include <fmt/format.h>

#include "pipeline/config/text.h"
#include "pipeline/convert/network_keys.h"
#include "pipeline/convert/solver_keys.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;
using caffe_format::Field;

/// A solver's paths start wherever Caffe was run, and have seldom moved with the file.
fs::path find_network(const Field& solver, const fs::path& path, std::vector<std::string>& notes) {
    if (caffe_format::inline_network(solver) != nullptr) return path;
    const fs::path folder = path.parent_path();
    const fs::path named = solver.text("train_net", solver.text("net"));
    std::error_code unreadable;
    for (const fs::path& candidate : {folder / named, named}) {
        if (fs::is_regular_file(candidate, unreadable)) return candidate;
    }
    const std::string fault =
        named.empty() ? "it names no network"
                      : fmt::format("its network {} is not there", excerpt(named.string()));
    for (const fs::path& name : {named.filename(), {"train.prototxt"}, {"deploy.prototxt"}}) {
        if (!fs::is_regular_file(folder / name, unreadable)) continue;
        notes.push_back(
            fmt::format("{}: {}, so {} is read", path.string(), fault, (folder / name).string()));
        return folder / name;
    }
    throw InputError("{}: {}\n  name the network's .prototxt with --net", path.string(), fault);
}

void write_model(const SolverFiles& request, const NetworkKeys& keys) {
    ConfigText& config = keys.config;
    config.key("from", path_from(request.config, keys.network.path));
    if (request.weights) {
        config.key("weights", path_from(request.config, *request.weights));
    } else {
        config.comment(
            "PLACEHOLDER: the weights to prune. Without them, the fillers give random ones.");
        config.comment("weights: PATH/TO/WEIGHTS.caffemodel");
    }
    if (const auto& inputs = request.inputs; inputs.size() == 1)
        config.key("input",
                   fmt::format("[{}]", fmt::join(inputs[0].begin() + 1, inputs[0].end(), ", ")),
                   "--shape");
    config.comment(keys.part.cut_reason);
    if (!keys.part.outputs.empty()) config.names("outputs", keys.part.outputs);
}

void write_stage(SolverKeys& solver, const NetworkKeys& network) {
    ConfigText& config = network.config;
    config.indent(2);
    config.key("- name", solver.prunes() ? "prune" : "train");
    config.indent(4);
    solver.write_length_and_reports();
    network.write_batch_and_loss();
    network.write_freeze();
    config.key("optimizer");
    config.indent(6);
    solver.write_optimizer();
    network.write_multipliers();
    if (!solver.prunes()) return;
    config.indent(4);
    config.key("sparsity");
    config.indent(6);
    solver.write_sparsity();
}

void start_section(ConfigText& config, std::string_view name) {
    config.blank_line();
    config.indent(0);
    config.key(name);
    config.indent(2);
}

}  // namespace

Conversion convert_solver(const SolverFiles& request) {
    const Field file = caffe_format::read_prototxt(request.solver);
    if (file.has("layer") || file.has("layers")) {
        throw InputError("{}: it is a network\n  give its solver file, and this one with --net",
                         request.solver.string());
    }
    std::vector<std::string> notes;
    const caffe_format::Network network = caffe_format::read_network(
        request.net ? *request.net : find_network(file, request.solver, notes));
    const TrainedPart part = choose_trained_part(network);
    caffe_format::Translation translation =
        translate(network, {request.weights, part.outputs, request.inputs});
    translation.fork = translation.fork || file.has("sparse_mode");

    ConfigText config;
    SolverKeys solver(file, config);
    const NetworkKeys keys{network, translation, part, config};
    config.comment(fmt::format("Converted from {}. Fill in each PLACEHOLDER; --dry-run needs none.",
                               quote(request.solver.filename().string())));
    config.comment(
        "A comment after a key gives its source. docs/reference/caffe.md says where the two "
        "differ.");
    config.blank_line();
    solver.write_seed();
    start_section(config, "data");
    keys.write_data(find_databases(file, network, keys.source(), request.config));
    start_section(config, "model");
    write_model(request, keys);
    solver.write_keep_zeros();
    start_section(config, "stages");
    write_stage(solver, keys);
    config.indent(0);
    const std::vector<std::string> lost = solver.write_the_rest();

    const std::vector<std::string>& warnings = translation.model.warnings;
    notes.insert(notes.end(), warnings.begin(), warnings.end());
    for (const UntrainedLayer& layer : translation.model.untrained) {
        notes.push_back(
            fmt::format("{} has no weights for layer '{}', which starts from its fillers",
                        request.weights->string(), layer.name));
    }
    if (!part.outputs.empty()) {
        notes.push_back(fmt::format("the network now ends at {}\n  {}",
                                    fmt::join(part.outputs, ", "), part.cut_reason));
    }
    if (part.loss == Loss::match)
        notes.push_back("the loss is match, which needs no labels\n  " + part.loss_reason);
    if (!solver.prunes())
        notes.emplace_back("the stage does not prune: that needs sparse_mode and sparsity_target");
    if (!lost.empty()) notes.push_back(fmt::format("not carried over: {}", fmt::join(lost, ", ")));
    std::vector<std::string_view> unknown;
    if (config.text().find(data_placeholder) != std::string::npos)
        unknown.emplace_back("data.path");
    if (!request.weights) unknown.emplace_back("model.weights");
    notes.push_back(fmt::format("fill in each PLACEHOLDER in {}{}{}", request.config.string(),
                                unknown.empty() ? ", if it has any" : ", such as ",
                                fmt::join(unknown, " and ")));
    return {config.text(), notes};
}

}  // namespace espalier
