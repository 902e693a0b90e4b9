#include "pipeline/model_file.h"

#include "base/files.h"
#include "formats/onnx.h"
#include "trainer/checkpoint.h"

namespace espalier {

Graph load_model(const std::filesystem::path& path) {
    const std::string bytes = read_file(path);
    // The extension matters only for a checkpoint cut so short that nothing else shows what it was.
    if (is_checkpoint(bytes) || path.extension() == ".ckpt")
        return parse_checkpoint(bytes, path).graph;
    return parse_onnx(bytes, path);
}

}  // namespace espalier
