#include "cli/flags/command_line.h"

#include "base/error.h"
#include "base/names.h"

namespace espalier {

CommandLine::CommandLine() {
    app_.set_version_flag("--version", "espalier " ESPALIER_VERSION);
    app_.require_subcommand(1);
    app_.footer(footer);
}

std::optional<Failure> CommandLine::run(int argc, const char* const* argv,
                                        CommandObserver& observer) {
    refuse_empty_values();
    try {
        app_.parse(argc, argv);
    } catch (const CLI::CallForVersion& version) {
        print_result(fmt::format("{}\n", version.what()));
        return std::nullopt;
    } catch (const CLI::Success&) {
        print_result(app_.help());
        return std::nullopt;
    } catch (const CLI::ParseError& error) {
        refuse(error, argc, argv);
    }
    return actions_.at(app_.get_subcommands()[0]->get_name())(observer);
}

CLI::App& CommandLine::add_action(const std::string& name, const std::string& description,
                                  Action action) {
    names_.push_back(name);
    actions_[name] = std::move(action);
    CLI::App& flags = *app_.add_subcommand(name, description);
    flags.add_flag("--json", json_, "Print the result as one JSON document");
    return flags;
}

/// A script's variable that is not set must not switch a check off.
void CommandLine::refuse_empty_values() {
    const auto is_given = [](const std::string& value) {
        return value.empty() ? "its value is empty" : "";
    };
    for (const std::string& name : names_) {
        for (CLI::Option* option : app_.get_subcommand(name)->get_options()) {
            if (option->get_expected_min() > 0) option->check(is_given);
        }
    }
}

void CommandLine::refuse(const CLI::ParseError& error, int argc, const char* const* argv) const {
    if (const auto chosen = app_.get_subcommands(); !chosen.empty())
        throw InputError("{}\n  see `espalier {} --help`", error.what(), chosen[0]->get_name());
    if (argc < 2 || argv[1][0] == '-')
        throw InputError("a command comes first\n  see `espalier --help`");
    throw InputError("'{}' is not a command\n  the nearest is `{}`; see `espalier --help`", argv[1],
                     nearest_word(argv[1], names_));
}

}  // namespace espalier
