// `espalier convert`.

#include "pipeline/convert/convert.h"
#include "base/files.h"
#include "pipeline/commands/on_configs.h"
#include "pipeline/commands/output_files.h"
#include "pipeline/report/json.h"

namespace espalier {

ConvertOutcome convert_command(const ConvertRequest& request, CommandObserver& observer) {
    for (const auto& input : {std::optional(request.solver), request.net, request.weights}) {
        if (input) refuse_to_overwrite(request.out, *input);
    }
    check_output_file(request.out, FileKind::config);
    const Conversion conversion = convert_solver({request.solver, request.net, request.weights,
                                                  request.out, parse_shapes(request.input_shapes)});
    std::error_code missing;
    if (!request.force && std::filesystem::exists(request.out, missing) &&
        read_file(request.out) != conversion.yaml) {
        throw InputError(
            "{}: it holds something else, which would be lost\n"
            "  write to another file, or add --force",
            request.out);
    }
    observer.throw_if_stopped();
    write_file(request.out, conversion.yaml);
    return {request.out, conversion.notes};
}

std::string json_of(const ConvertOutcome& outcome) {
    return json_text({{"path", outcome.path.string()}, {"notes", outcome.notes}});
}

}  // namespace espalier
