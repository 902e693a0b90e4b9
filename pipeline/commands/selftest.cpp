// `espalier selftest`.

#include "base/files.h"
#include "boards/transport/board.h"
#include "pipeline/commands/on_boards.h"
#include "pipeline/commands/output_files.h"
#include "pipeline/report/board_json.h"
#include "pipeline/report/junit.h"

namespace espalier {

SelftestOutcome selftest_command(const SelftestRequest& request, CommandObserver& observer) {
    const Target target = own_runtime_target(request.board);
    if (request.junit) {
        if (request.board.name) refuse_to_overwrite(*request.junit, *request.board.name);
        check_output_file(*request.junit, FileKind::junit);
    }
    const Profile& profile = target.profile;
    SelftestOutcome outcome{profile.name};
    with_errors_in_junit(request.junit, request.board.name, [&] {
        const EngineChoice choice = profile.engine_choice();
        if (choice.engine != EngineKind::native)
            observer.note(
                "with OpenCL, the first self-test compiles every kernel, and takes a minute or "
                "more");
        outcome.selftest = !runs_in_process(profile) ? Board(target, observer).selftest()
                           : choice.engine == EngineKind::reference
                               ? run_reference_selftest()
                               : run_selftest(choice, observer);
    });
    outcome.failure = failure_of([&] {
        if (request.junit)
            write_file(*request.junit, junit_xml(profile.name, outcome.selftest.checks()));
        outcome.selftest.throw_if_failed();
    });
    return outcome;
}

std::string json_of(const SelftestOutcome& outcome) {
    const Selftest& selftest = outcome.selftest;
    Json sizes;
    if (const auto& times = selftest.sizes)
        sizes = {{"small_ms", times->small_ms},
                 {"large_ms", times->large_ms},
                 {"small_again_ms", times->small_again_ms}};
    return json_text({{"name", outcome.board},
                      {"device", selftest.device ? Json(selftest.device->name) : Json()},
                      {"driver", driver_of(selftest.device)},
                      {"passed", selftest.failures().empty()},
                      {"failures", selftest.failures()},
                      {"cases", array_of(selftest.cases,
                                         [](const SelftestResult& result) {
                                             return Json{{"name", result.name},
                                                         {"op", result.op},
                                                         {"shape", result.shape},
                                                         {"kernels", result.kernels},
                                                         {"passed", result.failure.empty()}};
                                         })},
                      {"sizes", sizes}});
}

}  // namespace espalier
