#include "pipeline/run/other_ranks.h"

#include "graph/layer_names.h"
#include "graph/summary.h"
#include "kernels_cl/device/device.h"
#include "pipeline/deploy/open_device.h"
#include "pipeline/run/boards.h"
#include "pipeline/run/folder.h"
#include "runtime/pack/pack.h"
#include "trainer/loop/checkpoint.h"
#include "trainer/score/shared_runs.h"

namespace espalier {
namespace {

namespace fs = std::filesystem;

/// Of what a plan has loaded.
struct Contents {
    std::string model;
    std::uint64_t data = 0;
    /// Of the boards' profiles, which decides how many filters go.
    std::int64_t vector_width = 0;

    void follow(Ranks& ranks) {
        ranks.follow(model);
        ranks.follow_value(data);
        ranks.follow_value(vector_width);
    }
};

Contents contents_of(const RunPlan& plan) {
    return {model_identity(plan.graph), plan.train ? plan.train->fingerprint() : 0,
            widest_vectors(plan.boards)};
}

class Assistant final : public TrainingObserver {
public:
    Assistant(const OwnFlags& flags, CommandObserver& own) : flags_(flags), own_(own) {}

    bool stop_requested() override { return own_.stop_requested(); }

    void answer(Call call) {
        if (call == Call::plan) return ranks_.send(0, objection_to_plan());
        if (call == Call::stage) return work_on_stage();
        if (!runs_) runs_.emplace(ranks_, [this]() -> Engine& { return device(); });
        runs_->answer(call);
    }

private:
    Device& device() {
        if (!device_) device_ = open_for_training(flags_.device, unobserved);
        return *device_;
    }

    /// Empty if there is none.
    std::string objection_to_plan() {
        std::string text;
        Contents first;
        ranks_.follow(text);
        first.follow(ranks_);
        try {
            load(text);
            const auto differs = [](std::string_view what, const std::string& place) {
                return InputError(
                    "its {} is not the same as the first rank's: {}\n"
                    "  give every machine the same files, under the same paths",
                    what, place);
            };
            const Config& config = plan_->config;
            if (contents_.model != first.model)
                throw differs("model", config.model->from.value_or("its weights").string());
            if (contents_.data != first.data) throw differs("data", config.data->path.string());
            if (contents_.vector_width != first.vector_width)
                throw differs("board's profile", config.places.boards);
        } catch (const InputError& error) {
            return fmt::format("{}: {}", ranks_.name(), error.what());
        }
        return {};
    }

    void load(const std::string& text) {
        if (text == planned_) return;
        planned_.clear();
        plan_.reset();
        Config config = flags_.load_config ? flags_.load_config()
                                           : parse_config(text, "the first rank's config");
        if (const std::string own = resolved_yaml(config); own != text) {
            const auto [theirs, ours] = first_differing_lines(text, own);
            throw InputError(
                "its config has `{}`, where the first rank's has `{}`\n"
                "  give every rank the same config and --set flags",
                ours, theirs);
        }
        plan_ = plan_run(std::move(config), flags_.host, Purpose::run);
        contents_ = contents_of(*plan_);
        planned_ = text;
    }

    void work_on_stage() {
        std::string checkpoint;
        std::string folder;
        ranks_.follow(checkpoint);
        ranks_.follow(folder);
        runs_.reset();
        const RunPlan& plan = plan_.value();
        TrainingState state = parse_checkpoint(std::exchange(checkpoint, {}), "the first rank");
        take_plans_names(state, plan);
        std::error_code unseen;
        const fs::path scratch =
            fs::is_directory(folder, unseen) ? fs::path(folder) : fs::temp_directory_path();
        own_.set_training(true);
        try {
            take_part(
                {device(), *plan.train, *plan.test, plan.stages, plan.config.seed, scratch, ranks_},
                state, *this);
        } catch (const Interrupted&) {  // The first rank has thrown the same, and says so.
        } catch (const CheckFailure&) {
        }
        own_.set_training(false);
    }

    Ranks& ranks_ = world();
    const OwnFlags& flags_;
    CommandObserver& own_;
    std::unique_ptr<Device> device_;
    std::optional<RunServer> runs_;
    /// The config of `plan_`.
    std::string planned_;
    std::optional<RunPlan> plan_;
    Contents contents_;
};

}  // namespace

void check_launch() {
    if (launched_ranks() <= world().count) return;
    throw InputError(
        "{} processes were started, and this Espalier cannot join them, so each would do all the "
        "work and write the same files\n"
        "  use Open MPI's mpirun with the `espalier` program of the .deb or scripts/build, or "
        "start "
        "one process",
        launched_ranks());
}

void check_batches_divide(const RunPlan& plan) {
    const Ranks& ranks = world();
    if (!ranks.several()) return;
    for (std::size_t i = 0; i < plan.stages.size(); ++i) {
        const StageSettings& settings = plan.stages[i].settings;
        if (!settings.trains()) continue;
        const std::string place = place_of_stage(plan.config, i);
        if (settings.batch < ranks.count) {
            throw InputError(
                "{}: batch is {}, and each of the {} ranks needs a sample of it\n"
                "  set a larger batch, or start fewer ranks",
                place, settings.batch, ranks.count);
        }
        if (plan.train &&
            !takes_batch(plan.graph, *plan.train, ranks.part_of(settings.batch).samples)) {
            throw InputError(
                "{}: the model fixes its batch size or mixes its samples, so ranks cannot share a "
                "batch\n  export it with a free batch axis, or run it without mpirun",
                place);
        }
    }
}

void share_plan(const RunPlan& plan) {
    Ranks& ranks = world();
    if (!ranks.several()) return;
    check_batches_divide(plan);
    std::string text = resolved_yaml(plan.as_written());
    Contents contents = contents_of(plan);
    call_all(ranks, Call::plan);
    ranks.follow(text);
    contents.follow(ranks);
    std::string objection;
    for (int other = ranks.count - 1; other > 0; --other) {
        if (std::string said = ranks.receive(other); !said.empty()) objection = std::move(said);
    }
    if (!objection.empty()) throw InputError("{}", objection);
}

void call_to_stage(const TrainingState& state, const fs::path& folder) {
    std::string checkpoint = serialize_checkpoint(state);
    std::string path = fs::absolute(folder).string();
    call_all(world(), Call::stage);
    world().follow(checkpoint);
    world().follow(path);
}

void take_plans_names(TrainingState& state, const RunPlan& plan) {
    take_layer_names(state.graph, plan.graph);
    if (state.unpruned) take_layer_names(*state.unpruned, plan.graph);
}

void answer_calls(const OwnFlags& flags, CommandObserver& observer) {
    Assistant assistant(flags, observer);
    for (Call call = next_call(world()); call != Call::done; call = next_call(world()))
        assistant.answer(call);
}

}  // namespace espalier
