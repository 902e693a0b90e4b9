// What a network's Input and data layers say about the samples that it takes.
#pragma once

#include <map>

#include "formats/caffe/network.h"
#include "graph/tensor/tensor.h"

namespace espalier::caffe_format {

/// A data layer's section that holds `batch_size`, whatever its type calls it; or an empty one.
Field data_settings(const Layer& source);

/// The LMDB databases that a data layer names, as it spells them.
struct Databases {
    /// Empty if it reads none.
    std::string pictures;
    std::string masks;
};

Databases databases_of(const Layer& source);

/// The height and width that a data layer resizes its images to; empty if it does not.
Shape resized_to(const Layer& source);

/// The height and width that a data layer crops its images to; empty if it does not.
Shape cropped_to(const Layer& source);

/// The `mean_file` that a data layer names, in today's place or in the old one; empty if none.
std::string mean_file_of(const Layer& source);

/// The shape of a source's top, with the file's batch size. What a data layer leaves unsaid is
/// taken from its `mean_file`, or a deploy.prototxt beside the network. Throws InputError if that
/// does not settle it.
Shape source_shape(const Network& network, const Layer& source, std::size_t top);

/// Entries for `Graph::metadata` that say how Caffe feeds images: 0 to 255, blue first, less the
/// layer's `mean_value` or each channel's mean in its `mean_file`, times its `scale`. What the
/// files do not say is left out.
std::map<std::string, std::string> input_convention(const Network& network, const Layer& source,
                                                    const Shape& shape,
                                                    std::vector<std::string>& warnings);

}  // namespace espalier::caffe_format
