// What the targets for Caffe's files share. Their readers take paths.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "base/error.h"
#include "fuzz/target.h"
#include "pipeline/config/config.h"
#include "pipeline/convert/convert.h"

namespace espalier {

/// The seeds of the caffemodel target hold weights for this.
inline constexpr std::string_view small_network = R"(
input: "data" input_shape { dim: [1, 2, 3, 3] }
layer { name: "up" type: "Deconvolution" bottom: "data" top: "x"
        convolution_param { num_output: 2 kernel_size: 2 } }
layer { name: "bn" type: "BatchNorm" bottom: "x" top: "x" }
layer { name: "scale" type: "Scale" bottom: "x" top: "x" }
layer { name: "slope" type: "PReLU" bottom: "x" top: "x" })";

/// Writes into a folder that goes when the process ends.
inline std::filesystem::path scratch_file(std::string_view name, std::string_view bytes) {
    struct Folder {
        std::filesystem::path path =
            std::filesystem::temp_directory_path() / fmt::format("espalier-fuzz-{}", getpid());
        Folder() { std::filesystem::create_directory(path); }
        ~Folder() {
            std::error_code ignored;
            std::filesystem::remove_all(path, ignored);
        }
    };
    static const Folder folder;
    std::ofstream(folder.path / name, std::ios::binary) << bytes;
    return folder.path / name;
}

template <class Work>
void require_no_refusal(Work work) {
    try {
        work();
    } catch (const InputError& error) {
        throw std::logic_error(error.what());
    }
}

/// Whatever is converted must load as a config.
inline void convert_and_load(std::string_view solver, std::string_view network) {
    const Conversion conversion = convert_solver({.solver = scratch_file("solver.prototxt", solver),
                                                  .net = scratch_file("net.prototxt", network),
                                                  .config = scratch_file("run.yaml", "")});
    require_no_refusal([&] { load_config(scratch_file("run.yaml", conversion.yaml)); });
}

}  // namespace espalier
