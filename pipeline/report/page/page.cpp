#include "pipeline/report/page/page.h"

#include <fmt/core.h>

#include <algorithm>

#include "graph/ports.h"
#include "pipeline/report/findings.h"
#include "pipeline/report/page/html.h"
#include "pipeline/report/page/sections.h"
#include "pipeline/report/score_text.h"

namespace espalier {
namespace {

constexpr std::string_view style = R"(
:root { --green: #1b6e4f; --red: #b3261e; --grey: #a3aaa6; --faint: #f2f4f1; --line: #d9ded9; --note: #59625d }
* { box-sizing: border-box; print-color-adjust: exact; -webkit-print-color-adjust: exact }
body { max-width: 1040px; margin: 24px auto; padding: 0 20px; color: #1c211e; background: #fff;
       font: 14px/1.45 system-ui, sans-serif; overflow-wrap: anywhere }
h1 { margin: 0; font-size: 24px }
h2 { margin: 26px 0 8px; font-size: 17px; break-after: avoid }
h3 { margin: 10px 0 2px; font-size: 14px; break-after: avoid }
p, ul, figure { margin: 6px 0 }
ul { padding: 0; list-style: none }
li { margin: 3px 0; padding-left: 6.3em; text-indent: -6.3em; white-space: pre-line }
li b { display: inline-block; width: 7.35em; text-indent: 0; font-size: 0.857em }
header { display: flex; flex-wrap: wrap; gap: 8px 32px; padding: 14px 18px; background: var(--faint);
         border-left: 6px solid var(--green) }
header .note { white-space: pre-line }
header.failed { border-color: var(--red) }
header > div { flex: 1 1 380px }
.good { color: var(--green) } .bad { color: var(--red) } .ok { color: var(--note) } .step, .warn { color: #a85400 }
.note { color: var(--note); font-size: 12px; font-weight: normal }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 3px 8px; border-bottom: 1px solid var(--line); text-align: left; white-space: nowrap }
th { color: var(--note); font-size: 12px; font-weight: 600 }
tr, figure { break-inside: avoid }
.n { text-align: right }
.recipe td + td { width: 85%; white-space: normal }
.layers { overflow-x: auto }
.layers td:first-child { min-width: 8em; white-space: normal }
.charts, .masks { display: grid; gap: 4px 16px; grid-template-columns: repeat(auto-fit, minmax(205px, 1fr)) }
.masks { grid-template-columns: repeat(auto-fill, minmax(min(100%, 320px), 1fr)) }
.masks img { display: block; image-rendering: pixelated; outline: 1px solid var(--line) }
figcaption { font-weight: 600 }
svg { width: 100%; overflow: visible }
svg text { fill: var(--note); font-size: 11px }
polyline { fill: none; stroke: var(--green); stroke-width: 1.6; stroke-linejoin: round }
circle { fill: var(--green) }
.trials { max-width: 640px }
.trials circle { fill: #6b746f } .trials .chosen circle { fill: var(--green) } .trials .chosen text { fill: var(--green); font-weight: 600 }
.margin { stroke: var(--grey) } .limit { stroke: var(--red); stroke-dasharray: 4 3 }
.grid { stroke: var(--line) } .steps { stroke: #d97400 }
.stage { fill: #fafbf9 } .stage.other { fill: #edf1ec }
.bars, .bars i, .latency, .whole, .whole i { display: block }
.bars { width: 90px } .bars i { height: 6px; margin: 1px 0 }
.latency { position: relative; height: 14px; width: 36vw; max-width: 400px }
.latency i { position: absolute; height: 100% }
.latency .budget { top: -6px; height: 26px; width: 2px; background: #000 }
.tail { opacity: 0.4 }
.dense { background: var(--grey) } .pruned, .whole i { background: var(--green) } .over { background: var(--red) }
.whole { height: 48px; background: var(--faint); outline: 1px solid var(--line) }
.differences { display: grid; gap: 2px 24px; grid-template-columns: repeat(auto-fill, minmax(min(100%, 440px), 1fr)) }
.differences.classes { grid-template-columns: repeat(auto-fill, minmax(min(100%, 290px), 1fr)) }
.differences figure > div { display: flex; gap: 4px } .differences figure > div > div { flex: 1; min-width: 0 }
.differences figcaption, .differences p { margin: 2px 0; font-size: 12px }
.differences p i { display: inline-block; width: 9px; height: 9px; margin-right: 3px }
.differences svg { display: block; overflow: hidden } .sharp { image-rendering: pixelated }
.differences rect { fill: transparent; stroke: #fff; stroke-width: 0.7 }
.differences rect.lost { stroke: #ff2d2d; stroke-width: 1.3 }
.differences rect.new { stroke: #19b5ff; stroke-width: 1.3; stroke-dasharray: 3 1.5 }
.differences text { fill: #fff; font-size: 8.5px; stroke: #333; stroke-width: 2.6; stroke-linejoin: round;
                    paint-order: stroke; pointer-events: none }
.differences text.lost { stroke: var(--red) } .differences text.new { stroke: #0a62a8 }
.crowded { grid-column: 1 / -1 } .differences .crowded text { font-size: 5.5px; stroke-width: 1.6 }
.differences .crowded rect { stroke-width: 0.5 } .differences .crowded :is(rect.lost, rect.new) { stroke-width: 0.8 }
b.lost { color: var(--red) } b.new { color: #0a62a8 }
@page { margin: 14mm }
@media print {
  body { margin: 0; padding: 0; font-size: 11px }
  th, td { padding: 2px 4px } .bars { width: 44px } .layers { overflow: visible }
})";

std::string findings_html(const RunReport& report) {
    constexpr std::array tones{"bad", "ok", "ok", "warn"};
    std::string html = "<ul>\n";
    for (const Finding& finding : findings_of(report)) {
        html += fmt::format("<li><b class={}>{}</b>{}</li>\n", tones.at(finding.kind),
                            Finding::words.of(finding.kind), escaped(finding.text));
    }
    return html + "</ul>\n";
}

std::string summary_html(const RunReport& report) {
    std::vector<TableRow> rows = summary_rows(report);
    for (TableRow& row : rows) std::ranges::transform(row, row.begin(), escaped);
    std::string table = report.dense ? html_table(rows[0], {rows.begin() + 1, rows.end()}, "lrrl")
                                     : html_table({}, rows, "lr");
    if (report.metric == nullptr) return table;
    return fmt::format("{}<p class=note>{}<br>{}</p>\n", table,
                       escaped(scores_with_margins(report.scores, report.samples)),
                       escaped(fidelity_note(report.scores)));
}

std::string recipe_html(const RunReport& report, const Graph& exported) {
    std::vector<TableRow> rows;
    rows.reserve(report.stages.size() + 3);
    for (const StageReport& stage : report.stages) {
        rows.push_back(
            {escaped(stage.name),
             fmt::format("{} {}; {}", format_count(stage.iterations),
                         stage.refits ? "layers" : "iterations", escaped(stage.description))});
    }
    rows.push_back({"export", report.export_description});
    if (exported.tail) rows.push_back({"tail", escaped(describe_tail(exported))});
    if (report.detector) rows.push_back({"boxes", escaped(detector_note(*report.detector))});
    return "<div class=recipe>\n" + html_table({}, rows, "ll") + "</div>\n";
}

}  // namespace

std::string run_page(const RunReport& report, const Graph& exported) {
    const bool passed = report.failures.empty();
    return fmt::format(
        "<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
        "<meta name=viewport content=\"width=device-width, initial-scale=1\">\n"
        "<title>{verdict}: {model}</title>\n<style>{style}\n</style>\n"
        "<header class={state}>\n<div>\n<h1 class={tone}>{verdict}</h1>\n<p class=note>Espalier "
        "&middot; {model}</p>\n"
        "{findings}</div>\n<div>\n{summary}</div>\n</header>\n{sections}</html>\n",
        fmt::arg("verdict", passed ? "Passed" : "Failed"),
        fmt::arg("model", escaped(report.model.string())), fmt::arg("style", style),
        fmt::arg("state", passed ? "passed" : "failed"), fmt::arg("tone", passed ? "good" : "bad"),
        fmt::arg("findings", findings_html(report)), fmt::arg("summary", summary_html(report)),
        fmt::arg("sections", html_section("What was tried", search_html(report)) +
                                 html_section("What was lost", differences_html(report)) +
                                 html_section("Training", training_html(report)) +
                                 html_section("Recipe", recipe_html(report, exported)) +
                                 html_section("Layers", layers_html(report)) +
                                 html_section("Masks", masks_html(report, exported)) +
                                 html_section("Boards", latency_html(report))));
}

}  // namespace espalier
