#include "boards/verdict/baseline.h"

#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"

namespace espalier {

const Latency& Baseline::at(const Shape& shape) const {
    if (shapes.contains(shape)) return shapes.at(shape);
    throw InputError(
        "{}: it has no time at {}\n  time the same shapes as it did, or make a new baseline", file,
        format_shape(shape));
}

double Baseline::most_ms(const Shape& shape) const {
    return std::max(at(shape).p95_ms, at(shape).p50_ms * (1 + tolerance));
}

Baseline read_baseline(const std::filesystem::path& file, std::string_view board) try {
    constexpr std::uint64_t most_bytes = 100'000'000;
    const auto document = nlohmann::json::parse(read_file(file, most_bytes));
    const nlohmann::json* timing = &document;
    if (document.contains("boards")) {
        const auto& boards = document["boards"];
        const auto found = std::find_if(boards.begin(), boards.end(), [&](const auto& entry) {
            return entry.at("name") == board;
        });
        if (found == boards.end())
            throw InputError("{}: that run did not time board '{}'", file.string(), board);
        timing = &*found;
    }
    if (timing->at("emulated"))
        throw InputError("{}: it is from an emulator, whose times mean nothing", file.string());
    Baseline baseline{file.string(), timing->at("device")};
    for (const auto& entry : timing->at("shapes")) {
        if (entry.at("p50_ms").is_null()) continue;
        baseline.shapes[entry.at("shape").get<Shape>()] = {.p50_ms = entry.at("p50_ms"),
                                                           .p95_ms = entry.at("p95_ms")};
    }
    return baseline;
} catch (const nlohmann::json::exception&) {
    throw InputError(
        "{}: it is not a timing\n  make a baseline with `espalier time MODEL --json > FILE`",
        file.string());
}

}  // namespace espalier
