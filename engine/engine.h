// What an engine is: memory on one device, a queue, and a launch for each kind of operator.
//
// An operator only binds its launch. Nothing runs until that is queued, and launches run in the
// order in which they were queued. Activations lie in the order of tensor/layout.h.
#pragma once

#include <map>
#include <span>

#include "engine/conv/conv_call.h"
#include "engine/device/launch.h"
#include "engine/tensor/pool_shape.h"
#include "engine/tensor/view.h"

namespace espalier {

class IntegerEngine;

class Engine {
public:
    explicit Engine(DeviceInfo info) : info_(std::move(info)) {}
    Engine(const Engine&) = delete;
    Engine& operator=(const Engine&) = delete;
    virtual ~Engine() = default;

    const DeviceInfo& info() const { return info_; }

    // Memory. Sizes and offsets are in elements.

    /// Throws InputError if it would not fit beside the buffers that exist.
    Buffer allocate(std::int64_t size, Element element = Element::float32);
    /// The most that was allocated at once since the last call.
    std::int64_t take_peak_bytes();
    /// Part of an allocated buffer. It starts at a multiple of the device's `alignment_bytes`.
    Buffer slice(const Buffer& whole, std::int64_t offset, std::int64_t size);

    /// A launch that is built round another, which may use the `inner` one, takes the `outer`.
    /// Lists of weights have their own.
    enum class Workspace { inner, outer, lists };
    /// Memory that any launch may overwrite while it runs.
    Buffer workspace(std::int64_t size, Workspace which = Workspace::inner,
                     Element element = Element::float32);

    /// Whether a write returns only once its values have been copied. If not, they must stay as
    /// they are until the next `read` or `wait`.
    enum class Copying { now, queued };

    template <class Value>
    void write(const Buffer& buffer, const std::vector<Value>& values,
               Copying when = Copying::now) {
        if (values.empty()) return;
        check_holds(buffer, element_of(Value{}), std::ssize(values));
        write_bytes(buffer, std::as_bytes(std::span(values)), when);
    }

    template <class Value>
    Buffer upload(const std::vector<Value>& values) {
        Buffer buffer = allocate(std::ssize(values), element_of(Value{}));
        write(buffer, values);
        return buffer;
    }

    /// Waits for all queued work, and fills `values` from the first elements.
    template <class Value>
    void read(const Buffer& buffer, std::vector<Value>& values) {
        if (values.empty()) return wait();
        check_holds(buffer, element_of(Value{}), std::ssize(values));
        read_bytes(buffer, std::as_writable_bytes(std::span(values)));
    }

    template <class Value = float>
    std::vector<Value> read(const Buffer& buffer) {
        std::vector<Value> values(buffer.size());
        read(buffer, values);
        return values;
    }

    /// Until `give_back`, launches and reads find a buffer's floats at `host`, which spares a copy.
    /// Returns whether the engine can do that.
    virtual bool borrow(const Buffer& /*buffer*/, const float* /*host*/) { return false; }
    virtual void give_back() {}

    // The queue.

    /// For all queued work. It reports no failure, so it can follow one.
    virtual void wait() = 0;
    /// Runs the launches, and times each on the device.
    virtual std::vector<Interval> profile(std::span<const Launch> launches) = 0;

    /// Null if it has only the operators below.
    virtual IntegerEngine* integers() { return nullptr; }

    // Operators. Their activations and weights are float32, unless half_layers.h allows halves.

    /// An engine whose driver compiles, and so may crash, tells `listener` of each kernel first.
    virtual void before_binding(const std::function<void(const char* kernel)>& /*listener*/) {}

    /// `inputs` are broadcast to the shape of `y`, which may be one of them.
    virtual Launch elementwise(Function function, const std::vector<Operand>& inputs,
                               const Operand& y) = 0;
    Launch copy(const Operand& from, const Operand& to) {
        return elementwise(Function::copy(), {from}, to);
    }

    /// y = x * scale[row] + shift[row], then ReLU if asked. `scale` and `shift` may be empty, and
    /// `y` may be `x`.
    virtual Launch scale_shift(Rows rows, const Buffer& x, const Buffer& scale, const Buffer& shift,
                               bool relu, const Buffer& y) = 0;

    /// sums[line] = factor * the sum of the line.
    virtual Launch line_sums(Lines lines, const Buffer& x, float factor, const Buffer& sums) = 0;
    /// Each line's largest value, and as a float the first or the `last` place that holds it.
    /// Either buffer may be empty.
    virtual Launch line_maxima(Lines lines, const Buffer& x, bool last, const Buffer& maxima,
                               const Buffer& places) = 0;
    virtual Launch softmax(Lines lines, bool log, const Buffer& x, const Buffer& y) = 0;

    /// y = (x - the row's mean) / sqrt(its variance + epsilon). `y` may be `x`.
    virtual Launch standardize(Rows rows, float epsilon, const Buffer& x, const Buffer& y) = 0;

    /// As `MatMul`. It is quick only if the elements of a row of `b` are neighbours.
    virtual Launch multiply(const Operand& a, const Operand& b, const Operand& y) = 0;

    /// A fill, and a single tap of weight 1, keep every bit.
    virtual Launch blend(const Blend& blend, const Buffer& x, const Buffer& y) = 0;

    /// Only training gives a `trace`: an integer for each output, which the backward pass needs.
    virtual Launch pool(const PoolShape& shape, const Buffer& x, const Buffer& y,
                        const Buffer& trace) = 0;

    /// By the routine that `routine_for` names.
    virtual Launch conv(const ConvCall& call) = 0;

    /// The second half of a transposed convolution, after its `column_product`: each element of `y`
    /// gets the sum of the entries that would be copies of it.
    virtual Launch from_columns(const ConvShape& shape, const Buffer& columns, const Buffer& y) = 0;
    /// The whole of one that `runs_depthwise`. `weights` is in ONNX's order.
    virtual Launch transposed_depthwise(const ConvShape& shape, const Buffer& x,
                                        const Buffer& weights, const Epilogue& epilogue,
                                        const Buffer& y) = 0;

private:
    virtual std::shared_ptr<void> allocate_bytes(std::int64_t bytes) = 0;
    /// The result keeps `whole` alive.
    virtual std::shared_ptr<void> slice_bytes(const Buffer& whole, std::int64_t offset,
                                              std::int64_t bytes) = 0;
    virtual void write_bytes(const Buffer& buffer, std::span<const std::byte> bytes,
                             Copying when) = 0;
    virtual void read_bytes(const Buffer& buffer, std::span<std::byte> bytes) = 0;

    /// Throws std::logic_error unless the buffer has that many elements of that type.
    static void check_holds(const Buffer& buffer, Element element, std::int64_t count);

    DeviceInfo info_;
    std::shared_ptr<std::int64_t> allocated_bytes_ = std::make_shared<std::int64_t>(0);
    std::int64_t peak_bytes_ = 0;
    /// The largest of each kind that some launch still holds, and its bytes.
    std::map<Workspace, std::pair<std::weak_ptr<void>, std::int64_t>> workspaces_;
};

}  // namespace espalier
