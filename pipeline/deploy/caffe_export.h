// `export -o X.caffemodel`: finds the weights to write, and the file that they go into a copy of.
#pragma once

#include "pipeline/model/model_file.h"

namespace espalier {

struct CaffeExport {
    /// What the weights come from: the model or, for a run's model.onnx, which has its batch norm
    /// folded, that run's last checkpoint.
    ModelFile model;
    /// The .caffemodel that is copied.
    std::filesystem::path source;
};

/// The source is `file.weights`, or else the `model.weights` of the run that `file` is part of.
/// Throws InputError if there is neither.
CaffeExport plan_caffe_export(const ModelFile& file);

}  // namespace espalier
