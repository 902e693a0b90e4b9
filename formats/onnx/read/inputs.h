// A file's inputs: the shapes that it is read at, and the ones that the graph ends up with.
#pragma once

#include "formats/onnx/read/draft.h"

namespace espalier::onnx_format {

struct FileInput {
    std::string name;
    /// With `free_size` where the file leaves a size open.
    Shape declared;
    /// The same, with what the caller or the metadata says of those sizes, and a free batch at 1.
    Shape known;
};

/// `recorded` is the input's metadata entry, and `given` the caller's shape. Either may be empty.
FileInput read_input(const onnx::ValueInfoProto& input, std::string_view recorded,
                     const Shape& given);

/// `trial` has a shape for each input, with sizes to try where none is known; or it is empty.
void add_inputs(Draft& draft, const std::vector<FileInput>& inputs,
                const std::vector<Shape>& trial);

/// Puts a Reshape after the inputs for each free size, so that any other size is an error.
void hold_free_sizes(Draft& draft, const std::vector<FileInput>& inputs);

/// For another tool's file. A fixed first axis becomes 1 and may be any size, if it is a batch: one
/// that every layer keeps apart. Otherwise it is held. A tail keeps all fixed sizes. Records
/// whether the other sizes are fixed.
void settle_sizes(Draft& draft, const std::vector<FileInput>& inputs);

}  // namespace espalier::onnx_format
