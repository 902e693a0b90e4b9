// `espalier pack`.

#include "base/files.h"
#include "pipeline/commands/on_models.h"
#include "pipeline/commands/output_files.h"
#include "pipeline/deploy/timing.h"
#include "pipeline/report/json.h"

namespace espalier {
namespace {

PackOutcome write_pack(const Pack& pack, const std::filesystem::path& path, Observer& observer) {
    const std::string bytes = serialize_pack(pack);
    if (parse_pack(bytes).graph.nodes != pack.graph.nodes)
        throw CheckFailure("the pack reads back as another model; nothing was written");
    observer.throw_if_stopped();
    write_file(path, bytes);
    PackOutcome outcome{path, bytes.size()};
    for (const TestCase& test : pack.tests) outcome.shapes.push_back(test.inputs[0].shape);
    for (const TunedKernel& tuned : pack.tuning) ++outcome.tuned_kernels[tuned.device];
    return outcome;
}

}  // namespace

PackOutcome pack_command(const PackRequest& request, CommandObserver& observer) {
    if (!has_extension(request.out, ".pack"))
        throw InputError("{}: a pack's name ends in .pack", request.out);
    const ModelFile file = file_to_run(request.model);
    refuse_fillers(file);
    const std::vector<Shape> shapes = parse_shapes(request.shapes);
    LoadedModel loaded = announced(load_model_for(file, shapes), file, observer);
    refuse_to_overwrite_model(request.out, file);
    check_output_file(request.out, FileKind::pack);
    add_remembered_tuning(loaded);
    return at_place(request.model.path, [&] {
        return write_pack(Candidate(file, std::move(loaded), shapes).pack(observer), request.out,
                          observer);
    });
}

std::string json_of(const PackOutcome& outcome) {
    int tuned = 0;
    for (const auto& [device, count] : outcome.tuned_kernels) tuned += count;
    return json_text({{"path", outcome.path.string()},
                      {"bytes", outcome.bytes},
                      {"shapes", outcome.shapes},
                      {"tuned_kernels", tuned}});
}

}  // namespace espalier
