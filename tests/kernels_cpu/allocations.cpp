// Fails if a run of the native engine allocates, once its session is prepared. It is a program of
// its own because it replaces `operator new`.
#include <atomic>
#include <cstdlib>
#include <new>

#include "graph/builder.h"
#include "kernels_cpu/native_engine.h"
#include "runtime/session.h"

namespace {
std::atomic<int> allocations = 0;
}

[[gnu::noinline]] void* operator new(std::size_t size) {
    ++allocations;
    return std::malloc(size);
}
[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t&) noexcept {
    return operator new(size);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept {
    std::free(memory);
}
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept {
    std::free(memory);
}

int main() try {
    using namespace espalier;
    const Conv same{uniform_window(2, 3, 1, 1)};
    const Graph graph = GraphBuilder({2, 3, 40, 40}, 1)
                            .conv("first", 32, same)
                            .conv("second", 32, same)
                            .add("median", MedianPool{uniform_window(2, 3, 2, 1)})
                            .add("wide median", MedianPool{uniform_window(2, 15, 1, 7)})
                            .add("pool", MaxPool{same.window})
                            .deconv("deconv", 5, {uniform_window(2, 4, 2, 1), 1, {0, 0}})
                            .add("sigmoid", Unary{Unary::sigmoid})
                            .add("softmax", Softmax{1})
                            .finish();
    NativeEngine engine(3);
    Session session(engine, graph);
    const std::vector inputs{filled(graph.inputs[0].shape, 1)};
    std::vector<Tensor> outputs = session.run(inputs);
    const int before = allocations;
    session.run(inputs, outputs);
    return before > 0 && allocations == before ? EXIT_SUCCESS : EXIT_FAILURE;
} catch (const std::exception&) {
    return EXIT_FAILURE;
}
