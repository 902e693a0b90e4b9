// What Espalier's JSON documents are made of. Their fields are a contract: add to them, and never
// remove, rename or change one. docs/reference/json.md lists them.
#pragma once

#include <nlohmann/json.hpp>

#include "boards/runner/check.h"
#include "export/export.h"
#include "trainer/detector/detector.h"
#include "trainer/score/kept_boxes.h"

namespace espalier {

using Json = nlohmann::ordered_json;

/// Names come from users' files, and need not be UTF-8.
std::string json_text(const Json& document);

template <class Value>
Json or_null(const std::optional<Value>& value) {
    return value ? Json(*value) : Json();
}

template <class Item, class Convert>
Json array_of(const std::vector<Item>& items, Convert convert) {
    Json array = Json::array();
    for (const Item& item : items) array.push_back(convert(item));
    return array;
}

Json with_scores(Json object, const Scores& scores);

/// For the scores that a verdict rests on.
Json with_uncertain_scores(const Json& object, const Scores& scores, std::int64_t samples);

/// Each is null if unset.
Json detector_object(const std::optional<Detector>& detector);
Json boxes_object(const std::optional<BoxCounts>& boxes);

Json check_object(const Check& check);
Json export_object(const std::filesystem::path& path, const ExportResult& result);

}  // namespace espalier
