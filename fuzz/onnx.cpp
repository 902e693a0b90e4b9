// An ONNX file: read, counted as `inspect` does, and written again.
#include "formats/onnx.h"

#include "base/error.h"
#include "fuzz/target.h"
#include "graph/shapes.h"
#include "graph/summary.h"

void espalier::fuzz(std::string_view bytes) {
    const Graph graph = parse_onnx(bytes, "/absent/model.onnx");
    summarize(graph, workable_input_shapes(graph));
    const std::string written = serialize_onnx(graph);
    try {
        require(parse_onnx(written, "/absent/written.onnx").outputs == graph.outputs);
    } catch (const InputError&) {
        require(false);
    }
}
