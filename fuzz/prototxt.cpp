// A Caffe network's .prototxt: as a graph, and into a config.
#include <regex>

#include "formats/caffe.h"
#include "fuzz/caffe_files.h"
#include "graph/shapes.h"

void espalier::fuzz(std::string_view bytes) {
    // Sizes between small and past the limits only take long to fill.
    static const std::regex middling("(^|[^0-9.])[0-9]{3,9}([^0-9]|$)|0[xX]");
    if (std::regex_search(bytes.begin(), bytes.end(), middling)) return;

    convert_and_load("max_iter: 1 base_lr: 1", bytes);
    const Graph graph = read_caffe(scratch_file("net.prototxt", bytes)).graph;
    require_no_refusal([&] { infer_shapes(graph, native_input_shapes(graph)); });
}
