// espalier._native: the commands, from keywords to their JSON. _native.pyi has the signatures.

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "boards/transport/find_runner.h"
#include "pipeline/commands/on_boards.h"
#include "pipeline/commands/on_configs.h"
#include "pipeline/commands/on_models.h"
#include "pipeline/model/resident_model.h"
#include "python/python_observer.h"
#include "runtime/open_engine.h"

namespace espalier {
namespace {

namespace nb = nanobind;

/// Fills each field whose keyword is given, and is not None.
struct Keywords {
    const nb::kwargs& given;

    template <class Field>
    const Keywords& operator()(const char* name, Field& field) const {
        if (!given.contains(name) || given[name].is_none()) return *this;
        if (!nb::try_cast(given[name], field))
            throw nb::type_error(
                fmt::format("{} cannot be {}", name, nb::repr(given[name]).c_str()).c_str());
        return *this;
    }

    const Keywords& operator()(ModelRequest& model) const {
        return (*this)("model", model.path)("weights", model.weights)("outputs", model.outputs)(
            "half", model.half);
    }
    const Keywords& operator()(DataHints& data) const {
        return (*this)("data", data.path)("mean", data.mean)("std", data.std);
    }
    const Keywords& operator()(ConfigRequest& config) const {
        return (*this)("config", config.path)("overrides", config.overrides);
    }
    const Keywords& operator()(EngineRequest& engine) const {
        return (*this)("engine", engine.name)("device", engine.device)("threads", engine.threads);
    }
};

void read(const Keywords& take, CompressRequest& request) {
    take(request.model)(request.data)("shapes", request.model.input_shapes);
    take("max_drop", request.max_drop)("speedup", request.speedup)("budget_ms", request.budget_ms);
    take("minutes", request.minutes)("board", request.board)("host", request.host);
    take("score", request.score)("overrides", request.overrides)("device", request.device);
    take("out", request.out)("resume", request.resume);
}

void read(const Keywords& take, RunRequest& request) {
    take(request.config)("out", request.out)("resume", request.resume);
    take("host", request.host)("device", request.device);
}

void read(const Keywords& take, TimeRequest& request) {
    take(request.model)(request.board.engine)("board", request.board.name)("host",
                                                                           request.board.host);
    take("shapes", request.shapes)("runs", request.runs)("seconds", request.seconds);
    take("budget_ms", request.budget_ms)("command", request.command);
}

void read(const Keywords& take, EvalRequest& request) {
    take(request.model)(request.config)(request.engine)(request.data);
    take("shapes", request.model.input_shapes);
}

void read(const Keywords& take, InspectRequest& request) {
    take(request.model)("shapes", request.model.input_shapes)("board", request.board);
}

/// The outcome's document, and that of its failure. It has one at least.
using Documents = std::pair<std::optional<std::string>, std::optional<std::string>>;

template <class Request, class Outcome>
void add_command(nb::module_& module, const char* name,
                 Outcome (*command)(const Request&, CommandObserver&)) {
    module.def(name, [command](const nb::object& listener, const nb::kwargs& given) {
        Request request;
        read({given}, request);
        PythonObserver observer(listener);
        Documents documents;
        try {
            const nb::gil_scoped_release released;
            const Outcome outcome = command(request, observer);
            documents.first = json_of(outcome);
            if constexpr (requires { outcome.failure; }) {
                if (outcome.failure) documents.second = json_of(*outcome.failure);
            }
        } catch (const std::exception&) {
            documents.second = json_of(current_failure());
        }
        observer.rethrow();
        return documents;
    });
}

using InputArray = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;
using OutputArray = nb::ndarray<nb::numpy, float>;

OutputArray as_array(Tensor tensor) {
    auto* values = new std::vector(std::move(tensor.values));
    const nb::capsule owner(
        values, [](void* held) noexcept { delete static_cast<std::vector<float>*>(held); });
    const std::vector<std::size_t> shape(tensor.shape.begin(), tensor.shape.end());
    return {values->data(), shape.size(), shape.data(), owner};
}

std::vector<OutputArray> run_model(ResidentModel& model, const std::vector<InputArray>& arrays) {
    std::vector<Tensor> tensors;
    {
        const nb::gil_scoped_release released;
        for (const InputArray& array : arrays) {
            tensors.push_back({{array.shape_ptr(), array.shape_ptr() + array.ndim()},
                               {array.data(), array.data() + array.size()}});
        }
        tensors = model.run(std::move(tensors));
    }
    std::vector<OutputArray> outputs;
    outputs.reserve(tensors.size());
    for (Tensor& tensor : tensors) outputs.push_back(as_array(std::move(tensor)));
    return outputs;
}

void open_model(ResidentModel* place, const nb::object& listener, const nb::kwargs& given) {
    ModelRequest request;
    EngineRequest engine;
    Keywords{given}(request)(engine)("shapes", request.input_shapes);
    PythonObserver observer(listener);
    try {
        const nb::gil_scoped_release released;
        const ModelFile file = file_to_run(request);
        refuse_fillers(file);
        new (place) ResidentModel(announced(load_model(file), file, observer), choice_of(engine));
    } catch (const Interrupted&) {
        observer.rethrow();
    }
}

/// To `Failed`, which holds the failure's document.
void translate(const std::exception_ptr& thrown, void* failed) try {
    std::rethrow_exception(thrown);
} catch (const Error&) {
    PyErr_SetString(static_cast<PyObject*>(failed), json_of(current_failure()).c_str());
}

void fill_module(nb::module_& module) {
    module.attr("version") = ESPALIER_VERSION;
    module.def("start", [](std::filesystem::path package) {
        set_own_prefix(std::move(package));
        prepare_engines();
    });
    add_command(module, "compress", compress_command);
    add_command(module, "run", run_command);
    add_command(module, "time", time_command);
    add_command(module, "eval", eval_command);
    add_command(module, "inspect", inspect_command);

    module.attr("Failed") =
        nb::steal(PyErr_NewException("espalier._native.Failed", nullptr, nullptr));
    nb::register_exception_translator(translate, nb::object(module.attr("Failed")).ptr());
    nb::class_<ResidentModel>(module, "Model")
        .def("__init__", open_model)
        .def("run", run_model)
        .def("inputs", [](const ResidentModel& model) { return model.inputs(); })
        .def("outputs", [](const ResidentModel& model) { return model.outputs(); })
        .def("device", [](const ResidentModel& model) { return model.device().name; });
}

}  // namespace
}  // namespace espalier

NB_MODULE(_native, module) {  // NOLINT: the macro's own names.
    espalier::fill_module(module);
}
