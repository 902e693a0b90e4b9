#include "pipeline/compress/journal.h"

#include <nlohmann/json.hpp>

#include "base/files.h"
#include "graph/summary.h"
#include "pipeline/run/folder.h"

namespace espalier {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LayerTarget, layers, target)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Rung, loss, time, targets)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TrialSpeed, ms, p95_ms, speedup)

namespace {

namespace fs = std::filesystem;
using Record = nlohmann::json;

constexpr int journal_version = 1;

fs::path journal_file(const RunFiles& run) {
    return run.search() / "journal.json";
}

/// One list of fields serves both ways.
struct Writer {
    Record& record;

    void operator()(const char* key, const auto& value) const { record[key] = value; }
    template <class Value>
    void operator()(const char* key, const std::optional<Value>& value) const {
        if (value) record[key] = *value;
    }
};

struct Reader {
    const Record& record;

    void operator()(const char* key, auto& value) const { record.at(key).get_to(value); }
    template <class Value>
    void operator()(const char* key, std::optional<Value>& value) const {
        if (record.contains(key)) value = record[key].get<Value>();
    }
};

void attempt_fields(auto& attempt, const auto& field) {
    field("kind", attempt.kind);
    field("loss", attempt.loss);
    field("time", attempt.time);
    field("filter_loss", attempt.filter_loss);
    field("parent", attempt.parent);
    field("rival", attempt.rival);
    field("aimed_at", attempt.aimed_at);
    field("began", attempt.began);
    field("done", attempt.done);
    field("kept", attempt.kept);
    field("forecast_seconds", attempt.forecast_seconds);
    field("training_seconds", attempt.training_seconds);
    field("description", attempt.trial.description);
    field("speed", attempt.trial.speed);
    field("work", attempt.trial.work);
    field("seconds", attempt.trial.seconds);
}

void drop_fields(auto& drop, const auto& field) {
    field("points", drop.value);
    field("margin", drop.margin);
}

void statistics_fields(auto& statistics, const auto& field) {
    field("form", statistics.form);
    field("refit_samples", statistics.refit_samples);
    field("points_a_loss", statistics.points_a_loss);
}

}  // namespace

fs::path choose_search_folder(const std::string& requested, const Config& config, bool resume) {
    const auto holds_it = [&](const fs::path& folder) {
        return holds_run_of(RunFiles(folder).search(), config);
    };
    if (requested.empty())
        return folder_under_runs(
            [&](const fs::path& folder) { return resume && holds_it(folder); });
    const RunFiles run(requested);
    const fs::path saved = RunFiles(run.search()).config();
    if (holds_it(requested)) {
        if (resume) return requested;
        throw InputError(
            "{}: the folder already holds this search\n  add --resume to continue it, or choose "
            "another folder with --out",
            requested);
    }
    if (resume && fs::exists(saved)) {
        throw InputError(
            "{}: the folder holds another search; only the goal and --minutes may change\n  {}",
            requested, first_difference(saved, config));
    }
    for (const fs::path& file : {run.config(), run.model(), run.pack(), run.report(), run.page(),
                                 run.metrics(), run.checkpoints(), run.search()}) {
        if (!fs::exists(fs::symlink_status(file)) || (fs::is_directory(file) && fs::is_empty(file)))
            continue;
        throw InputError(
            "{}: the folder has a {} that is not this search's\n  choose another folder with --out",
            requested, file.filename().string());
    }
    return requested;
}

Journal::Journal(const fs::path& folder, const SearchSetting& setting, Stopwatch clock)
    : run_(folder),
      fingerprints_{weights_fingerprint(setting.plan.graph), setting.plan.train->fingerprint(),
                    setting.plan.test->fingerprint()},
      clock_(clock) {
    make_folder(run_.search());
    lock_ = lock_folder(run_.search());
    if (fs::exists(journal_file(run_))) {
        load();
    } else {
        write_file(RunFiles(run_.search()).config(), resolved_yaml(setting.config));
    }
}

RunFiles Journal::files_of(std::size_t attempt) const {
    return RunFiles(run_.search() / std::to_string(attempt));
}

void Journal::add(Attempt attempt) {
    const RunFiles files = files_of(attempts.size());
    fs::remove_all(files.path());  // A kill may have left one that the journal never had.
    make_folder(files.path());
    write_file(files.config(), resolved_yaml(attempt.config));
    attempt.config = load_config(files.config());
    attempt.began = seconds();
    attempts.push_back(std::move(attempt));
    save();
}

void Journal::save() const {
    Record all{{"version", journal_version},
               {"fingerprints", fingerprints_},
               {"seconds", seconds()},
               {"attempts", Record::array()}};
    for (const Attempt& attempt : attempts) {
        Record& record = all["attempts"].emplace_back();
        attempt_fields(attempt, Writer{record});
        if (attempt.trial.drop) drop_fields(*attempt.trial.drop, Writer{record["drop"]});
        if (attempt.verdict) drop_fields(*attempt.verdict, Writer{record["verdict"]});
    }
    if (statistics) {
        Record& record = all["statistics"] = {{"ladders", Record::array()}};
        statistics_fields(*statistics, Writer{record});
        for (const auto& [pattern, rungs] : statistics->ladders)
            record["ladders"].push_back({{"pattern", name_of(pattern)}, {"rungs", rungs}});
    }
    write_file(journal_file(run_), all.dump(-1, ' ', false, Record::error_handler_t::replace));
}

void Journal::load() try {
    const Record all = Record::parse(read_file(journal_file(run_)));
    if (all.at("version") != journal_version)
        throw InputError("{}: a later release wrote it\n  resume it with that one",
                         journal_file(run_).string());
    if (all.at("fingerprints") != Record(fingerprints_)) {
        throw InputError(
            "{}: the model or the data has changed since this search began\n  put it back, or "
            "start anew with another --out",
            run_.path().string());
    }
    earlier_seconds_ = all.at("seconds");
    for (const Record& record : all.at("attempts")) {
        Attempt attempt{.config = load_config(files_of(attempts.size()).config())};
        attempt_fields(attempt, Reader{record});
        if (record.contains("drop"))
            drop_fields(attempt.trial.drop.emplace(), Reader{record["drop"]});
        if (record.contains("verdict"))
            drop_fields(attempt.verdict.emplace(), Reader{record["verdict"]});
        attempts.push_back(std::move(attempt));
    }
    if (!all.contains("statistics")) return;
    statistics_fields(statistics.emplace(), Reader{all["statistics"]});
    for (const Record& ladder : all["statistics"].at("ladders"))
        statistics->ladders.push_back(
            {parse_pattern(ladder.at("pattern").get<std::string>()), ladder.at("rungs")});
} catch (const Record::exception& error) {
    throw InputError("{}: is damaged: {}\n  start anew with another --out",
                     journal_file(run_).string(), error.what());
}

}  // namespace espalier
