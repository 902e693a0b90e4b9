#include "pipeline/convert/solver_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "base/names.h"
#include "pipeline/config/text.h"

namespace espalier {

using caffe_format::Field;

namespace {

/// Why a key that is not carried over changes nothing; empty if it may well do.
std::string_view why_harmless(std::string_view key) {
    static const std::map<std::string_view, std::vector<std::string_view>> reasons{
        {"model.from names the network", {"net", "train_net", "net_param", "train_net_param"}},
        {"a test takes the whole test split, through the same network",
         {"test_net", "test_net_param", "test_iter", "test_state", "test_compute_loss",
          "test_initialization"}},
        {"checkpoints go to the run's folder, and one ends each stage",
         {"snapshot_prefix", "snapshot_after_train", "snapshot_diff", "snapshot_format",
          "snapshot_log", "store_blobs_in_old_format"}},
        {"--device chooses the device", {"solver_mode", "device_id"}},
        {"it only changes Caffe's log", {"debug_info", "average_loss"}},
        {"mAP is not measured", {"eval_type", "ap_version", "show_per_class_result"}},
        {"training is in float32", {"solver_data_type"}},
        {"weights of another shape are always refused", {"ignore_shape_mismatch"}},
        {"a config always has a seed", {"random_seed"}},
        {"the other settings leave it unused, in Caffe too",
         {"gamma", "power", "stepsize", "stepvalue", "momentum2", "delta", "rms_decay", "rampup_lr",
          "clip_gradients"}},
    };
    if (key.starts_with("sparsity_")) return "the stage does not prune by it";
    for (const auto& [reason, keys] : reasons) {
        if (std::ranges::count(keys, key) > 0) return reason;
    }
    return "";
}

std::string as_written(const Field& field) {
    if (field.kind == Field::Kind::section) return field.name + " {...}";
    return fmt::format("{}: {}", field.name,
                       field.kind == Field::Kind::string ? quote(field.value) : field.value);
}

/// The value of `key` in lower case, which must be one of `choices`. The first is the default.
std::string choice(const Field& solver, std::string_view key,
                   const std::vector<std::string_view>& choices) {
    const std::string word = solver.text(key, choices[0]);
    for (const std::string_view known : choices) {
        if (lower_case(known) == lower_case(word)) return lower_case(word);
    }
    throw solver.find(key)->error("{} {} is not supported\n  change it to one of: {}", key,
                                  excerpt(word), fmt::join(choices, ", "));
}

}  // namespace

void SolverKeys::put(std::string_view ours, std::string_view value, std::string_view theirs) {
    carried_.emplace(theirs);
    config_.key(ours, value, ours == theirs || !solver_.has(theirs) ? "" : theirs);
}

void SolverKeys::require(std::string_view theirs) const {
    if (!solver_.has(theirs))
        throw InputError("{}: it has no {}\n  a solver needs one here", *solver_.file, theirs);
}

double SolverKeys::number(std::string_view theirs, double fallback, const Range& range) const {
    const double value = solver_.number(theirs, fallback);
    if (range.holds(value)) return value;
    throw solver_.find(theirs)->error("{} is {}, and must be a number {}", theirs, value,
                                      range.words);
}

void SolverKeys::copy_number(std::string_view ours, std::string_view theirs, const Range& range) {
    if (solver_.has(theirs)) put(ours, fmt::format("{}", number(theirs, 0, range)), theirs);
}

void SolverKeys::copy_count(std::string_view ours, std::string_view theirs, std::int64_t least) {
    if (!solver_.has(theirs)) return;
    const std::int64_t count = solver_.integer(theirs, 0);
    if (count < least)
        throw solver_.find(theirs)->error("{} is {}, and must be {} or more", theirs, count, least);
    put(ours, std::to_string(count), theirs);
}

void SolverKeys::write_seed() {
    const std::string digits = solver_.text("random_seed", "-1");
    if (digits.starts_with('-')) return config_.key("seed", "1");
    std::uint64_t seed = 0;
    const char* end = digits.data() + digits.size();
    if (const auto read = std::from_chars(digits.data(), end, seed);
        read.ec != std::errc() || read.ptr != end) {
        throw solver_.find("random_seed")->error("random_seed must be a whole number");
    }
    put("seed", std::to_string(seed), "random_seed");
}

bool SolverKeys::keeps_zeros() const {
    return choice(solver_, "sparse_mode", {"SPARSE_NONE", "SPARSE_UPDATE", "SPARSE_INITIALIZE"}) !=
           "sparse_none";
}

void SolverKeys::write_keep_zeros() {
    carried_.emplace("sparse_mode");
    config_.key("keep_zeros", keeps_zeros() ? "true" : "false",
                "sparse_mode: " + solver_.text("sparse_mode", "SPARSE_NONE, the default"));
}

void SolverKeys::write_length_and_reports() {
    require("max_iter");
    copy_count("iterations", "max_iter", 1);
    copy_count("accumulate", "iter_size", 1);
    copy_count("test_every", "test_interval", 0);
    copy_count("checkpoint_every", "snapshot", 0);
    copy_count("display", "display", 0);
    copy_count("display_sparsity", "display_sparsity", 0);
}

void SolverKeys::write_schedule() {
    const std::string policy = choice(
        solver_, "lr_policy", {"fixed", "step", "multistep", "exp", "inv", "poly", "sigmoid"});
    const bool has_power = policy == "poly" || policy == "inv";
    const std::vector<std::int64_t> milestones = solver_.integers("stepvalue");
    if (policy == "fixed" || (policy == "multistep" && milestones.empty()) ||
        (has_power && solver_.number("power", 0) == 0)) {
        return put("lr_schedule", "constant", "lr_policy");
    }
    put("lr_schedule", policy == "exp" ? "step" : policy, "lr_policy");
    if (policy == "multistep") {
        if (milestones[0] < 1 || !std::ranges::is_sorted(milestones))
            throw solver_.all("stepvalue")[0]->error("stepvalue must be 1 or more, and in order");
        put("milestones", fmt::format("[{}]", fmt::join(milestones, ", ")), "stepvalue");
    } else if (policy == "exp") {
        config_.key("step_size", "1", "exp is a step at every iteration");
    } else if (has_power) {
        copy_number("power", "power", positive);
    } else {
        require("stepsize");
        copy_count("step_size", "stepsize", 1);
    }
    if (policy == "poly") return;
    require("gamma");
    copy_number("gamma", "gamma",
                policy == "sigmoid" ? any_value
                : policy == "inv"   ? not_negative
                                    : fraction_above_zero);
}

void SolverKeys::write_optimizer() {
    const std::string_view type_key = solver_.has("solver_type") ? "solver_type" : "type";
    const std::string type = choice(solver_, type_key, {"SGD", "Nesterov", "Adam"});
    put("type", type == "adam" ? "adam" : "sgd", type_key);
    require("base_lr");
    copy_number("lr", "base_lr", not_negative);
    write_schedule();
    copy_count("warmup_iter", "rampup_interval", 0);
    if (solver_.integer("rampup_interval", 0) > 0)
        copy_number("warmup_lr", "rampup_lr", not_negative);
    if (type == "adam") {
        carried_.insert({"momentum", "momentum2"});
        config_.key("betas",
                    fmt::format("[{}, {}]", number("momentum", 0, fraction_below_one),
                                number("momentum2", 0.999, fraction_below_one)),
                    "momentum, momentum2");
        copy_number("eps", "delta", positive);
    } else {
        copy_number("momentum", "momentum", fraction_below_one);
        if (type == "nesterov" && solver_.number("momentum", 0) > 0)
            put("nesterov", "true", type_key);
    }
    copy_number("weight_decay", "weight_decay", not_negative);
    put("regularization", choice(solver_, "regularization_type", {"L2", "L1"}),
        "regularization_type");
    if (solver_.number("clip_gradients", -1) < 0) return;
    // Caffe clips the sum of an iteration's gradients, and `clip_norm` their mean.
    const std::int64_t batches = solver_.integer("iter_size", 1);
    carried_.emplace("clip_gradients");
    config_.key(
        "clip_norm",
        fmt::format("{}", number("clip_gradients", 0, positive) / static_cast<double>(batches)),
        batches > 1 ? "clip_gradients / iter_size" : "clip_gradients");
}

bool SolverKeys::prunes() const {
    return keeps_zeros() && number("sparsity_target", 0, fraction_below_one) > 0;
}

void SolverKeys::write_sparsity() {
    config_.key("preset", "jacinto", "TI's rule, and its defaults");
    copy_number("target", "sparsity_target", fraction_below_one);
    copy_count("start_iter", "sparsity_start_iter", 0);
    copy_count("step_iter", "sparsity_step_iter", 1);
    copy_number("start_factor", "sparsity_start_factor", fraction_below_one);
    copy_number("step_factor", "sparsity_step_factor", fraction_below_one);
    copy_number("threshold_maxratio", "sparsity_threshold_maxratio", fraction_above_zero);
    copy_number("threshold_value_max", "sparsity_threshold_value_max", positive);
    constexpr std::string_view increment = "sparsity_itr_increment_bfr_applying";
    if (solver_.has(increment))
        put("itr_increment_bfr_applying", solver_.flag(increment, true) ? "true" : "false",
            increment);
    if (solver_.flag(increment, true))
        config_.comment(
            "Steps fall as in TI's branch 0.16. For 0.17, itr_increment_bfr_applying is false.");
}

std::vector<std::string> SolverKeys::write_the_rest() {
    std::vector<std::string_view> reasons;
    std::map<std::string_view, std::vector<std::string>> settings;
    std::set<std::string> lost;
    for (const Field& field : solver_.fields) {
        if (carried_.contains(field.name)) continue;
        const bool unknown_rule = field.name.starts_with("sparsity_") && prunes();
        const std::string_view reason = unknown_rule ? "" : why_harmless(field.name);
        if (reason.empty()) lost.insert(field.name);
        if (!settings.contains(reason)) reasons.push_back(reason);
        settings[reason].push_back(as_written(field));
    }
    for (const std::string_view reason : reasons) {
        config_.blank_line();
        config_.comment(reason.empty() ? "NOT CARRIED OVER, for want of an equivalent:"
                                       : fmt::format("No effect here, as {}:", reason));
        for (const std::string& setting : settings.at(reason)) config_.comment_line("  " + setting);
    }
    return {lost.begin(), lost.end()};
}

}  // namespace espalier
