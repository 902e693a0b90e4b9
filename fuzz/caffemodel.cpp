// A .caffemodel: read, and written back.
#include "formats/caffe.h"
#include "fuzz/caffe_files.h"

void espalier::fuzz(std::string_view bytes) {
    static const std::filesystem::path network = scratch_file("net.prototxt", small_network);
    const std::filesystem::path source = scratch_file("net.caffemodel", bytes);
    const Graph graph = read_caffe(network, {source}).graph;
    const std::filesystem::path copy =
        scratch_file("copy.caffemodel", caffemodel_with_weights(source, graph));
    require_no_refusal([&] { require(read_caffe(network, {copy}).graph == graph); });
}
