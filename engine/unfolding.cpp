#include "engine/unfolding.h"

namespace espalier {
namespace {

Buffer room_for(Engine& engine, const Blend& unfolding) {
    return engine.workspace(element_count({unfolding.output_size()}), Engine::Workspace::outer);
}

}  // namespace

Launch reading_unfolded(Engine& engine, const std::optional<Blend>& unfolding, const Buffer& x,
                        const BindTo& bind) {
    if (!unfolding) return bind(x);
    const Buffer unfolded = room_for(engine, *unfolding);
    const Launch reader = bind(unfolded);
    return in_sequence(reader.name, {engine.blend(*unfolding, x, unfolded), reader});
}

Launch writing_unfolded(Engine& engine, const std::optional<Blend>& unfolding, const Buffer& dx,
                        const BindTo& bind) {
    if (!unfolding) return bind(dx);
    const Buffer unfolded = room_for(engine, *unfolding);
    const Launch writer = bind(unfolded);
    return in_sequence(writer.name, {writer, engine.blend(transposed(*unfolding), unfolded, dx)});
}

}  // namespace espalier
