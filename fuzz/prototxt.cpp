// A Caffe network's .prototxt: as a graph, and into a config.
#include "formats/caffe.h"
#include "fuzz/caffe_files.h"
#include "graph/shapes.h"

namespace {

/// Sizes that are neither small nor past the limits only take long to fill.
bool has_middling_number(std::string_view text) {
    while (!text.empty()) {
        const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
        if ((digits > 2 && digits < 10) || text.starts_with("0x") || text.starts_with("0X"))
            return true;
        text.remove_prefix(std::max<std::size_t>(digits, 1));
    }
    return false;
}

}  // namespace

void espalier::fuzz(std::string_view bytes) {
    if (has_middling_number(bytes)) return;
    convert_and_load("max_iter: 1 base_lr: 1", bytes);
    const Graph graph = read_caffe(scratch_file("net.prototxt", bytes)).graph;
    require_no_refusal([&] { infer_shapes(graph, native_input_shapes(graph)); });
}
