#include "pipeline/report/json.h"

namespace espalier {

std::string json_text(const Json& document) {
    return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json with_scores(Json object, const Scores& scores) {
    for (const Metric& metric : all_metrics)
        object[std::string(metric.key)] = or_null(metric.of(scores));
    return object;
}

Json with_uncertain_scores(const Json& object, const Scores& scores, std::int64_t samples) {
    Json scored = with_scores(object, scores);
    scored["samples"] = samples;
    for (const Metric& metric : all_metrics) {
        const std::optional<Score>& score = scores.*metric.field;
        scored["uncertainty"][std::string(metric.key)] = score ? or_null(score->margin) : Json();
    }
    return scored;
}

Json detector_object(const std::optional<Detector>& detector) {
    if (!detector) return {};
    return {{"layout", detector_layout_names.of(detector->layout)},
            {"threshold", detector->threshold},
            {"iou", or_null(detector->iou)},
            {"inferred", detector->inferred}};
}

Json boxes_object(const std::optional<BoxCounts>& boxes) {
    if (!boxes) return {};
    return {{"source", boxes->source}, {"kept", boxes->kept}, {"new", boxes->added}};
}

Json check_object(const Check& check) {
    return {{"name", check.name}, {"passed", check.passed}, {"detail", check.detail}};
}

Json export_object(const std::filesystem::path& path, const ExportResult& result) {
    return {{"path", path.string()},
            {"bytes", result.bytes},
            {"dense_bytes", result.dense_bytes},
            {"error", result.error}};
}

}  // namespace espalier
