// The tensors of a pack, without their zeros where that is smaller: see pack.fbs.
#pragma once

#include <algorithm>

#include "base/large_pages.h"
#include "graph/tensor/tensor.h"
#include "runtime/pack_generated.h"

namespace espalier {

/// These throw InputError if the file would be too large.
flatbuffers::Offset<stored::Tensor> store_tensor(flatbuffers::FlatBufferBuilder& file,
                                                 const Tensor& tensor);
/// `scales` may be null.
flatbuffers::Offset<stored::Constant> store_constant(flatbuffers::FlatBufferBuilder& file,
                                                     const std::string& name, const Tensor& tensor,
                                                     const std::vector<float>* scales);

/// These throw InputError if the parts do not fit together.
Tensor restore_tensor(const stored::Tensor& saved);
Tensor restore_constant(const stored::Constant& saved);

template <class Number>
std::vector<Number> numbers_of(const flatbuffers::Vector<Number>* list) {
    std::vector<Number> numbers;
    fill_on_large_pages(numbers, list->size());
    std::copy_n(list->Data(), numbers.size() * sizeof(Number),
                reinterpret_cast<std::uint8_t*>(numbers.data()));
    return numbers;
}

}  // namespace espalier
