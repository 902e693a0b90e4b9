// The keys of `data` that take more than one form.
#pragma once

#include "data/settings.h"
#include "pipeline/config/fields.h"

namespace espalier {

/// Takes npz for npy.
ValueType<DataFormat> data_format();

/// `classes`: {0: 0, 255: 1}, {cat: 0, dog: 1}, {'#ff0000': 1}, [cat, dog], or sorted.
void classes_key(Fields& fields, DataSettings& data);

}  // namespace espalier
