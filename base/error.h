// The errors that library code throws. Only `main` turns them into text and an exit status.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

namespace espalier {

/// A message names the place and the fault on its first line. Further lines, indented by two
/// spaces, give the numbers and the remedy.
class Error : public std::runtime_error {
public:
    template <class... Args>
    explicit Error(fmt::format_string<Args...> format, Args&&... args)
        : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// The work was done and its result is wrong or short of the goal. Exit status 1.
class CheckFailure : public Error {
    using Error::Error;
};

/// A file, flag or setting cannot be used. Exit status 2.
class InputError : public Error {
    using Error::Error;
};

/// A file cannot be written. Exit status 2.
class StorageError : public Error {
    using Error::Error;
};

/// The device or board is missing or has failed. Exit status 3.
class DeviceError : public Error {
    using Error::Error;
};

/// The machine has no OpenCL device at all.
class NoOpenCl : public DeviceError {
    using DeviceError::DeviceError;
};

/// The user asked to stop. Exit status 130.
class Interrupted : public Error {
    using Error::Error;
};

/// Runs `work`, and puts `place` (a file, a line, a layer) before any InputError that it throws.
template <class Work>
decltype(auto) at_place(std::string_view place, Work&& work) {
    try {
        return std::forward<Work>(work)();
    } catch (const InputError& error) {
        throw InputError("{}: {}", place, error.what());
    }
}

}  // namespace espalier
