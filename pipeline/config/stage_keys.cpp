// The keys of a stage, and of its optimizer and sparsity sections.
#include <algorithm>
#include <set>

#include "pipeline/config/fields.h"
#include "pipeline/config/sections.h"
#include "pipeline/config/text.h"

namespace espalier {
namespace {

constexpr std::size_t max_stages = 1000;

void rate_keys(Fields& fields, OptimizerSettings& optimizer) {
    fields.required("lr", optimizer.lr, number(not_negative));
    fields.optional("lr_schedule", optimizer.lr_schedule, one_of(rate_schedule_names));
    fields.only_if(optimizer.lr_schedule == RateSchedule::multistep, "lr_schedule: multistep", [&] {
        fields.required("milestones", optimizer.milestones, list_of(whole_number(1), 1));
        fields.check(std::ranges::is_sorted(optimizer.milestones), "milestones",
                     "milestones are out of order\n  list the iterations from first to last");
        fields.optional("gamma", optimizer.gamma, number(fraction_above_zero));
    });
    fields.only_if(optimizer.lr_schedule == RateSchedule::poly, "lr_schedule: poly",
                   [&] { fields.optional("power", optimizer.power, number(positive)); });
}

void optimizer_keys(Fields& fields, OptimizerSettings& optimizer) {
    fields.optional("type", optimizer.type, one_of(optimizer_names));
    rate_keys(fields, optimizer);
    fields.only_if(optimizer.type == OptimizerType::sgd, "type: sgd", [&] {
        fields.optional("momentum", optimizer.momentum, number(fraction_below_one));
    });
    fields.only_if(optimizer.type != OptimizerType::sgd, "type: adam or adamw", [&] {
        std::vector<double> betas{optimizer.beta1, optimizer.beta2};
        fields.optional("betas", betas, list_of(number(fraction_below_one), 2, 2));
        optimizer.beta1 = betas[0];
        optimizer.beta2 = betas[1];
        fields.optional("eps", optimizer.eps, number(positive));
    });
    fields.optional("weight_decay", optimizer.weight_decay, number(not_negative));
    fields.optional("regularization", optimizer.regularization, one_of(regularization_names));
}

void sparsity_keys(Fields& fields, SparsitySettings& sparsity) {
    fields.required("target", sparsity.target, number(fraction_below_one));
    fields.optional("preset", sparsity.preset, one_of(preset_names));
    fields.optional("schedule", sparsity.schedule, one_of(schedule_names));
    fields.optional("scope", sparsity.scope, one_of(scope_names));
    fields.optional("pattern", sparsity.pattern, one_of(pattern_names));
    fields.optional("start_iter", sparsity.start_iter, whole_number(0));
    fields.optional("step_iter", sparsity.step_iter, whole_number(1));
    fields.optional("start_factor", sparsity.start_factor, number(fraction_below_one));
    fields.optional("step_factor", sparsity.step_factor, number(fraction_below_one));
    fields.optional("threshold_maxratio", sparsity.threshold_maxratio, number(fraction_above_zero));
    fields.optional("threshold_value_max", sparsity.threshold_value_max, number(positive));
    fields.only_if(sparsity.preset == Preset::jacinto, "preset: jacinto", [&] {
        fields.optional("itr_increment_bfr_applying", sparsity.itr_increment_bfr_applying,
                        boolean());
    });
    fields.optional("include", sparsity.include, list_of(name_text()));
    fields.optional("exclude", sparsity.exclude, list_of(name_text()));
}

void stage_keys(Fields& fields, StageSettings& stage) {
    fields.optional("name", stage.name, name_text());
    if (fields.either("epochs", "iterations", stage.epochs > 0)) {
        fields.required("epochs", stage.epochs, whole_number(1));
    } else {
        fields.required("iterations", stage.iterations, whole_number(1));
    }
    fields.optional("batch", stage.batch, whole_number(1));
    fields.optional("loss", stage.loss, one_of(loss_names));
    fields.required("optimizer", stage.optimizer, section(optimizer_keys));
    fields.optional("sparsity", stage.sparsity, section(sparsity_keys));
}

std::vector<StageSettings> read_stages(const Yaml& list) {
    std::vector<StageSettings> stages;
    std::set<std::string> names;
    for (const Yaml* item : list_items(list, 0, max_stages)) {
        StageSettings stage{.name = stage_name(*item, stages.size())};
        Yaml labelled = *item;
        labelled.key = "stage " + excerpt(stage.name);
        read_section(labelled, stage_keys, stage);
        if (!names.insert(stage.name).second) {
            const Yaml* name = item->find("name");
            throw(name != nullptr ? name : item)
                ->error("two stages are named {}\n  give each a name of its own",
                        excerpt(stage.name));
        }
        stages.push_back(std::move(stage));
    }
    return stages;
}

}  // namespace

ValueType<std::vector<StageSettings>> stage_list() {
    return {read_stages, list_of(section(stage_keys)).write};
}

std::string stage_name(const Yaml& stage, std::size_t index) {
    const Yaml* name = stage.find("name");
    return name != nullptr && !name->text.empty() ? name->text : fmt::format("stage{}", index + 1);
}

}  // namespace espalier
