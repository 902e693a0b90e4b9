// Joins the flags of each command to its function in pipeline/commands, and prints the outcome.
#pragma once

#include <CLI/CLI.hpp>

#include "cli/text/console.h"
#include "cli/text/outcomes.h"
#include "trainer/ranks/mpi.h"

namespace espalier {

/// A command's flags are added to `flags`, and fill in `request`.
template <class Request>
struct Subcommand {
    CLI::App& flags;
    Request& request;
};

class CommandLine {
public:
    /// It ends every --help.
    static constexpr const char* footer =
        "Exit status: 0 done; 1 a check failed; 2 bad input; 3 no device or board; 130 "
        "interrupted.";

    CommandLine();

    /// `wording` is for a command whose flags change how its outcome is shown.
    template <class Request, class Outcome, class Wording = std::string (*)(const Outcome&)>
    Subcommand<Request> add(const std::string& name, const std::string& description,
                            Outcome (*command)(const Request&, CommandObserver&),
                            Wording wording = text_of) {
        const auto request = std::make_shared<Request>();
        const auto action = [this, request, command, wording](CommandObserver& observer) {
            if constexpr (requires { assist(*request, observer); }) {
                if (launched_ranks() > 1) join_ranks();
                if (!world().leads()) {
                    assist(*request, observer);
                    return std::optional<Failure>();
                }
            }
            const Outcome outcome = command(*request, observer);
            print_result(json_ ? json_of(outcome) : wording(outcome));
            if constexpr (requires { outcome.failure; }) {
                return outcome.failure;
            } else {
                return std::optional<Failure>();
            }
        };
        return {add_action(name, description, action), *request};
    }

    /// Prints the outcome of the command that the arguments name, or --help or --version. Returns
    /// the outcome's failure, and throws any other.
    std::optional<Failure> run(int argc, const char* const* argv, CommandObserver& observer);

private:
    using Action = std::function<std::optional<Failure>(CommandObserver&)>;

    CLI::App& add_action(const std::string& name, const std::string& description, Action action);
    void refuse_empty_values();
    [[noreturn]] void refuse(const CLI::ParseError& error, int argc, const char* const* argv) const;

    CLI::App app_{
        "Makes a convolutional network faster on your board, and shows that it is still accurate.",
        "espalier"};
    std::map<std::string, Action> actions_;
    std::vector<std::string> names_;
    bool json_ = false;
};

}  // namespace espalier
