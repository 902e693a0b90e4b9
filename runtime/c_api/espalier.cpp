#include "runtime/c_api/espalier.h"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <mutex>
#include <optional>

#include "base/error.h"
#include "base/status.h"
#include "graph/reference/reference.h"
#include "graph/shapes.h"
#include "runtime/frames.h"
#include "runtime/open_engine.h"
#include "runtime/pack/checked_session.h"

namespace espalier {
namespace {

std::vector<Tensor> outputs_for(const Graph& graph, const std::vector<Shape>& inputs) {
    const Shapes shapes = infer_shapes(graph, inputs);
    std::vector<Tensor> outputs;
    outputs.reserve(graph.outputs.size());
    for (const std::string& name : graph.outputs) outputs.push_back(filled(shapes.at(name), 0));
    return outputs;
}

Frame frame_of(const espalier_frame& frame) {
    if (frame.format < ESPALIER_GREY || frame.format > ESPALIER_BGR)
        throw InputError("the frame's format is none of ESPALIER_GREY, _RGB and _BGR");
    return {frame.pixels, frame.width, frame.height, frame.row_stride,
            static_cast<Frame::Format>(frame.format)};
}

/// PoCL waits for a linker when it first meets a kernel, and aborts if SIGCHLD is ignored, as a
/// daemon may have it. While any of these exists, it is not.
class ChildrenKept {
public:
    ChildrenKept() {
        const std::lock_guard lock(mutex);
        if (holders++ > 0) return;
        sigaction(SIGCHLD, nullptr, &earlier);
        if (earlier.sa_handler == SIG_IGN) std::signal(SIGCHLD, SIG_DFL);
    }
    ChildrenKept(const ChildrenKept&) = delete;
    ChildrenKept& operator=(const ChildrenKept&) = delete;
    ~ChildrenKept() {
        const std::lock_guard lock(mutex);
        if (--holders > 0 || earlier.sa_handler != SIG_IGN) return;
        sigaction(SIGCHLD, &earlier, nullptr);
        // The application's own children may have ended meanwhile, and it will never ask.
        while (waitpid(-1, nullptr, WNOHANG) > 0) {
        }
    }

private:
    static inline std::mutex mutex;
    static inline int holders = 0;
    static inline struct sigaction earlier {};
};

class OpenModel {
public:
    OpenModel(Pack pack, const EngineChoice& choice) : metadata_(pack.graph.metadata) {
        for (const Input& input : pack.graph.inputs) input_names_.push_back(input.name);
        output_names_ = pack.graph.outputs;
        for (const Tensor& input : pack.tests[0].inputs) inputs_.push_back(filled(input.shape, 0));
        outputs_ = outputs_for(pack.graph, shapes_of(inputs_));
        publish();
        if (choice.device == "reference") {
            reference_ = std::move(pack);
            return;
        }
        std::optional<ChildrenKept> kept;
        if (completed(choice).engine != EngineKind::native) kept.emplace();
        engine_ = open_engine(choice);
        checked_ = std::make_unique<CheckedSession>(*engine_, std::move(pack));
        checked_->session().prepare(shapes_of(inputs_));
    }

    const espalier_tensor* input(std::size_t index) const {
        return index < inputs_.size() ? &input_views_[index] : nullptr;
    }
    const espalier_tensor* output(std::size_t index) const {
        return index < output_views_.size() ? &output_views_[index] : nullptr;
    }
    const char* device_name() const { return engine_ ? engine_->info().name.c_str() : "reference"; }

    const char* metadata(const char* key) const {
        const auto found = metadata_.find(key);
        return found == metadata_.end() ? nullptr : found->second.c_str();
    }

    void set_frame(std::size_t index, const espalier_frame& frame) {
        check_input(index);
        load_frame(frame_of(frame), metadata_, inputs_[index]);
    }

    void run_frame(const espalier_frame& frame) {
        if (inputs_.size() > 1) {
            throw InputError(
                "the model has {} inputs\n  fill each with espalier_set_frame, and call "
                "espalier_run",
                inputs_.size());
        }
        if (checked_ && checked_->session().has_integer_layers()) {
            Session& session = checked_->session();
            session.prepare({inputs_[0].shape});
            const std::optional<ByteGrid> grid = session.input_grid();
            if (grid && load_frame(frame_of(frame), metadata_, inputs_[0].shape, *grid, bytes_)) {
                session.run_bytes(bytes_, outputs_);
                return publish();
            }
        }
        set_frame(0, frame);
        run();
    }

    void set_shape(std::size_t index, const Shape& shape) {
        check_input(index);
        Tensor input = filled(shape, 0);
        std::vector<Shape> shapes = shapes_of(inputs_);
        shapes[index] = shape;
        try {
            outputs_ =
                outputs_for(checked_ ? checked_->session().graph() : reference_.graph, shapes);
        } catch (const InputError&) {
            if (inputs_.size() == 1 || shape.size() != inputs_[index].shape.size()) throw;
            outputs_.assign(outputs_.size(), {});
        }
        inputs_[index] = std::move(input);
        has_run_ = false;
        publish();
    }

    void run() try {
        if (checked_) {
            std::optional<ChildrenKept> kept;
            if (!has_run_ && has_driver()) kept.emplace();
            checked_->session().run(inputs_, outputs_);
            has_run_ = true;
        } else {
            outputs_ = run_reference(reference_.graph, inputs_);
        }
        publish();
    } catch (...) {
        publish();  // Some outputs may have moved.
        throw;
    }

    void check() {
        std::optional<ChildrenKept> kept;
        if (has_driver()) kept.emplace();
        for (const TestCase& test : checked_ ? checked_->tests() : reference_.tests) {
            const Discrepancy found =
                checked_ ? checked_->check(test, {checked_->session().run(test_inputs(test))})
                         : Discrepancy{reference_error(reference_.graph, test)};
            if (found.passes()) continue;
            throw CheckFailure("{}: {}\n  run `espalier-runner selftest` to find the kernel",
                               device_name(), describe_discrepancy(test.inputs[0].shape, found));
        }
    }

private:
    bool has_driver() const { return engine_ && !is_native(engine_->info()); }

    void check_input(std::size_t index) const {
        if (index >= inputs_.size())
            throw InputError("there is no input {}: the model has {}", index, inputs_.size());
    }

    void publish() {
        const auto describe = [](const std::vector<std::string>& names,
                                 std::vector<Tensor>& tensors,
                                 std::vector<espalier_tensor>& views) {
            views.resize(names.size());
            for (std::size_t i = 0; i < names.size(); ++i) {
                auto& [shape, values] = tensors[i];
                views[i] = {names[i].c_str(), shape.size(), shape.data(), values.size(),
                            values.data()};
            }
        };
        describe(input_names_, inputs_, input_views_);
        describe(output_names_, outputs_, output_views_);
    }

    std::map<std::string, std::string> metadata_;
    std::vector<std::string> input_names_, output_names_;
    std::vector<Tensor> inputs_, outputs_;
    std::vector<std::int8_t> bytes_;
    std::vector<espalier_tensor> input_views_, output_views_;
    /// Empty where there is a session.
    Pack reference_;
    std::unique_ptr<Engine> engine_;
    std::unique_ptr<CheckedSession> checked_;
    /// At the inputs' present shapes.
    bool has_run_ = false;
};

thread_local std::string last_error;

/// No exception may reach a caller in C.
template <class Work>
espalier_status guarded(std::initializer_list<const void*> required, Work work) try {
    if (std::ranges::count(required, nullptr) > 0) throw InputError("an argument is NULL");
    work();
    return ESPALIER_OK;
} catch (const std::exception&) {
    Failure failure = current_failure();
    last_error = std::move(failure.message);
    return static_cast<espalier_status>(failure.status);
}

}  // namespace
}  // namespace espalier

struct espalier_model : espalier::OpenModel {  // NOLINT(readability-identifier-naming)
    using OpenModel::OpenModel;
};

using espalier::guarded;

namespace {

/// `source` is what `read` makes the pack from.
espalier_status open_model(const void* source, const auto& read, const char* device, int threads,
                           espalier_model** model) {
    if (model != nullptr) *model = nullptr;
    return guarded({source, model}, [&] {
        *model = new espalier_model(read(), {{}, device == nullptr ? "" : device, threads});
    });
}

auto from_file(const char* path) {
    return [=] { return espalier::read_pack(path); };
}

auto from_memory(const void* bytes, size_t size) {
    return [=] { return espalier::parse_pack({static_cast<const char*>(bytes), size}); };
}

}  // namespace

espalier_status espalier_open(const char* path, const char* device, espalier_model** model) {
    return open_model(path, from_file(path), device, 0, model);
}

espalier_status espalier_open_memory(const void* bytes, size_t size, const char* device,
                                     espalier_model** model) {
    return open_model(bytes, from_memory(bytes, size), device, 0, model);
}

espalier_status espalier_open_native(const char* path, int threads, espalier_model** model) {
    return open_model(path, from_file(path), "native", threads, model);
}

espalier_status espalier_open_memory_native(const void* bytes, size_t size, int threads,
                                            espalier_model** model) {
    return open_model(bytes, from_memory(bytes, size), "native", threads, model);
}

void espalier_close(espalier_model* model) {
    delete model;
}

const espalier_tensor* espalier_input(const espalier_model* model, size_t index) {
    return model == nullptr ? nullptr : model->input(index);
}

const espalier_tensor* espalier_output(const espalier_model* model, size_t index) {
    return model == nullptr ? nullptr : model->output(index);
}

espalier_status espalier_set_shape(espalier_model* model, size_t index, const int64_t* shape,
                                   size_t rank) {
    return guarded({model, shape}, [&] { model->set_shape(index, {shape, shape + rank}); });
}

espalier_status espalier_set_frame(espalier_model* model, size_t index,
                                   const espalier_frame* frame) {
    return guarded({model, frame, frame != nullptr ? frame->pixels : nullptr},
                   [&] { model->set_frame(index, *frame); });
}

espalier_status espalier_run(espalier_model* model) {
    return guarded({model}, [&] { model->run(); });
}

espalier_status espalier_run_frame(espalier_model* model, const espalier_frame* frame) {
    return guarded({model, frame, frame != nullptr ? frame->pixels : nullptr},
                   [&] { model->run_frame(*frame); });
}

espalier_status espalier_check(espalier_model* model) {
    return guarded({model}, [&] { model->check(); });
}

const char* espalier_device_name(const espalier_model* model) {
    return model == nullptr ? "" : model->device_name();
}

const char* espalier_metadata(const espalier_model* model, const char* key) {
    return model == nullptr || key == nullptr ? nullptr : model->metadata(key);
}

const char* espalier_error() {
    return espalier::last_error.c_str();
}

const char* espalier_version() {
    return ESPALIER_VERSION;
}
