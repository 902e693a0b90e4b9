// The binary files of CIFAR-10 and CIFAR-100.
#pragma once

#include <string_view>

#include "data/array.h"

namespace espalier {

enum class Cifar { ten, hundred };

struct CifarRecords {
    Array images{.shape = {0, 3, 32, 32}};
    /// CIFAR-100's fine ones.
    Array labels{.shape = {0}};
};

/// Adds the records of one file. Throws InputError.
void append_cifar(std::string_view bytes, Cifar kind, CifarRecords& records);

}  // namespace espalier
