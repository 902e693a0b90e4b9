// `espalier boards`.

#include "pipeline/commands/on_boards.h"
#include "pipeline/config/profile.h"
#include "pipeline/report/json.h"

namespace espalier {
namespace {

Json profile_object(const Profile& profile) {
    return {{"name", profile.name},
            {"description", profile.description},
            {"processor", profile.processor},
            {"vendor", profile.vendor.empty() ? Json() : Json(profile.vendor)},
            {"tested", profile.tested},
            {"transport", transport_names.of(profile.transport)},
            {"architectures",
             array_of(profile.architectures,
                      [](Architecture value) { return architecture_names.of(value); })},
            {"encodings", array_of(profile.reads.encodings,
                                   [](Encoding value) { return encoding_names.of(value); })},
            {"patterns",
             {{"pay", array_of(profile.patterns.pay, name_of)},
              {"do_not_pay", array_of(profile.patterns.do_not_pay, name_of)},
              {"pay_in_int8", array_of(profile.patterns.pay_in_int8, name_of)}}},
            {"vector_width", profile.vector_width}};
}

}  // namespace

BoardsOutcome boards_command(const BoardsRequest& request, CommandObserver&) {
    if (request.board) return {{load_profile(*request.board)}, profile_text(*request.board)};
    BoardsOutcome outcome;
    for (const ShippedProfile& shipped : shipped_profiles())
        outcome.profiles.push_back(load_profile(std::string(shipped.name)));
    return outcome;
}

std::string json_of(const BoardsOutcome& outcome) {
    return json_text({{"boards", array_of(outcome.profiles, profile_object)}});
}

}  // namespace espalier
