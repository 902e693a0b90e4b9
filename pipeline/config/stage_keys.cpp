// The keys of a stage, and of its optimizer and distill sections.
#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "export/int8/quantize.h"
#include "pipeline/config/fields.h"
#include "pipeline/config/sections.h"
#include "pipeline/config/text.h"

namespace espalier {
namespace {

constexpr std::size_t max_stages = 1000;
constexpr std::int64_t max_refit_samples = 1'000'000;

void schedule_keys(Fields& fields, OptimizerSettings& optimizer) {
    using enum RateSchedule;
    fields.optional("lr_schedule", optimizer.lr_schedule, one_of(rate_schedule_names),
                    optimizer.finds_rate ? cosine : constant);
    const RateSchedule schedule = optimizer.lr_schedule;
    fields.only_if(schedule == multistep, "lr_schedule: multistep", [&] {
        fields.required("milestones", optimizer.milestones, list_of(whole_number(1), 1));
        fields.check(std::ranges::is_sorted(optimizer.milestones), "milestones",
                     "milestones are out of order\n  list the iterations from first to last");
    });
    fields.only_if(schedule == step || schedule == sigmoid, "lr_schedule: step or sigmoid",
                   [&] { fields.required("step_size", optimizer.step_size, whole_number(1)); });
    if (schedule == inv || schedule == sigmoid) {
        fields.required("gamma", optimizer.gamma,
                        number(schedule == inv ? not_negative : any_value));
    } else {
        fields.only_if(schedule == multistep || schedule == step,
                       "lr_schedule: multistep, step, inv or sigmoid", [&] {
                           fields.optional("gamma", optimizer.gamma, number(fraction_above_zero));
                       });
    }
    fields.only_if(schedule == poly || schedule == inv, "lr_schedule: poly or inv",
                   [&] { fields.optional("power", optimizer.power, number(positive)); });
    fields.optional("warmup_iter", optimizer.warmup_iter, whole_number(0));
    fields.only_if(optimizer.warmup_iter > 0, "warmup_iter", [&] {
        fields.optional("warmup_lr", optimizer.warmup_lr, number(not_negative));
    });
}

void multiplier_keys(Fields& fields, Multipliers& multipliers) {
    fields.required("layers", multipliers.layers, list_of(name_text(), 1));
    fields.optional("parameters", multipliers.parameters, one_of(parameter_kind_names));
    fields.optional("lr_mult", multipliers.lr_mult, number(not_negative));
    fields.optional("decay_mult", multipliers.decay_mult, number(not_negative));
    fields.check(multipliers.lr_mult || multipliers.decay_mult, "layers",
                 "an item of multipliers needs the key 'lr_mult' or 'decay_mult'");
}

/// A number, or NaN for `auto`.
ValueType<double> rate() {
    constexpr Range range{not_negative.holds, "of 0 or more, or `auto`"};
    return {[=](const Yaml& yaml) {
                return lower_case(yaml.text) == "auto" ? NAN : number(range).read(yaml);
            },
            [=](double lr) {
                return std::isnan(lr) ? word_index({"auto"}).write(0) : number(range).write(lr);
            }};
}

void optimizer_keys(Fields& fields, OptimizerSettings& optimizer) {
    double lr = optimizer.finds_rate ? NAN : optimizer.lr;
    fields.required("lr", lr, rate());
    optimizer.finds_rate = std::isnan(lr);
    optimizer.lr = optimizer.finds_rate ? 1 : lr;
    fields.optional("type", optimizer.type, one_of(optimizer_names),
                    optimizer.finds_rate ? OptimizerType::adam : OptimizerType::sgd);
    schedule_keys(fields, optimizer);
    fields.only_if(optimizer.type == OptimizerType::sgd, "type: sgd", [&] {
        fields.optional("momentum", optimizer.momentum, number(fraction_below_one));
        fields.optional("nesterov", optimizer.nesterov, boolean());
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
    fields.optional("clip_norm", optimizer.clip_norm, number(positive));
    fields.if_any("multipliers", optimizer.multipliers, list_of(section(multiplier_keys)));
}

void distill_keys(Fields& fields, Distillation& distill) {
    fields.optional("weight", distill.weight, number(share));
    fields.optional("temperature", distill.temperature, number(positive));
}

void refit_keys(Fields& fields, RefitSettings& refit) {
    fields.optional("samples", refit.samples, whole_number(1, max_refit_samples));
    fields.if_any("without", refit.without, list_of(one_of(ingredient_names)));
}

/// A section like `example`, or a boolean for the defaults or for none.
template <class Settings>
ValueType<std::optional<Settings>> switched(KeyList<Settings> keys, std::string_view example) {
    return {[=](const Yaml& yaml) -> std::optional<Settings> {
                if (yaml.kind == Yaml::Kind::map) return section(keys).read(yaml);
                try {
                    return boolean().read(yaml) ? std::optional(Settings{}) : std::nullopt;
                } catch (const InputError& error) {
                    throw InputError("{}\n  or a section like {}", error.what(), example);
                }
            },
            [=](const std::optional<Settings>& settings) {
                Yaml written = settings ? section(keys).write(*settings) : Yaml{};
                return written.items.empty() ? boolean().write(settings.has_value()) : written;
            }};
}

void training_keys(Fields& fields, StageSettings& stage) {
    if (fields.either("epochs", "iterations", stage.epochs > 0)) {
        fields.required("epochs", stage.epochs, whole_number(1));
    } else {
        fields.required("iterations", stage.iterations, whole_number(1));
    }
    fields.optional("batch", stage.batch, whole_number(1));
    fields.optional("accumulate", stage.accumulate, whole_number(1));
    fields.optional("loss", stage.loss, one_of(loss_names));
    fields.if_any("freeze", stage.freeze, list_of(name_text()));
    Precision precision = stage.quantizes ? Precision::int8 : Precision::none;
    fields.optional("quantize", precision, one_of(precision_names));
    stage.quantizes = precision == Precision::int8;
    fields.optional("test_every", stage.test_every, whole_number(0));
    fields.optional("display_sparsity", stage.display_sparsity, whole_number(0));
    fields.required("optimizer", stage.optimizer, section(optimizer_keys));
    fields.optional("distill", stage.distill,
                    switched(distill_keys, "{weight: 0.5, temperature: 2}"));
    fields.check(!stage.distill || stage.loss != Loss::match, "distill",
                 "distill adds the unpruned model to the targets, and loss: match has no targets\n"
                 "  remove one of them");
}

void stage_keys(Fields& fields, StageSettings& stage) {
    fields.optional("name", stage.name, name_text());
    fields.optional("refit", stage.refit, switched(refit_keys, "{samples: 1024}"));
    fields.only_if(!stage.refit, "no refit; to train as well, add a stage after this one",
                   [&] { training_keys(fields, stage); });
    fields.optional("checkpoint_every", stage.checkpoint_every, whole_number(0));
    fields.optional("display", stage.display, whole_number(0));
    if (stage.refit) return fields.required("sparsity", stage.sparsity, sparsity_section(true));
    fields.optional("sparsity", stage.sparsity, sparsity_section(false));
    fields.check(!stage.quantizes || !stage.sparsity, "quantize",
                 "a stage that quantizes keeps the zeros that it finds, and cannot prune\n"
                 "  give `sparsity` to a stage before it");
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
        if (stage.has_budget() && std::ranges::any_of(stages, &StageSettings::has_budget)) {
            throw item->find("sparsity")
                ->error(
                    "two stages have a budget_ms or a speedup\n  give the earlier one a target in "
                    "its place");
        }
        if (!stage.quantizes && !stages.empty() && stages.back().quantizes) {
            throw item->error(
                "stage {} is in floats, and comes after one in int8\n"
                "  move it before that one, or give it `quantize: int8` too",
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
