#include "kernels_cl/train/losses.h"

#include "base/arithmetic.h"
#include "kernels_cl/train/losses.cl.h"

namespace espalier {
namespace {

Launch bind_loss(Device& device, const char* kernel, std::int64_t samples, const Buffer& y,
                 const LossBuffers& buffers, const Buffer& gradient,
                 const std::vector<Argument>& extras) {
    const std::int64_t piece = round_up(divide_up(samples, loss_parts), device.lanes());
    std::vector<Argument> arguments{
        y, buffers.targets, buffers.weight, gradient, buffers.parts, samples, piece};
    arguments.insert(arguments.end(), extras.begin(), extras.end());
    return device.bind(losses_cl, kernel, {}, {.x = loss_parts, .teams = true},
                       std::move(arguments));
}

}  // namespace

Launch cross_entropy(Device& device, Rows classes, const Buffer& logits, const LossBuffers& buffers,
                     const Buffer& gradient) {
    return bind_loss(device, "cross_entropy", classes.length, logits, buffers, gradient,
                     {classes.count});
}

Launch soft_divergence(Device& device, Rows classes, float temperature, const Buffer& logits,
                       const LossBuffers& buffers, const Buffer& gradient) {
    return bind_loss(device, "soft_divergence", classes.length, logits, buffers, gradient,
                     {classes.count, temperature});
}

Launch distance_loss(Device& device, std::int64_t size, bool absolute, const Buffer& y,
                     const LossBuffers& buffers, const Buffer& gradient) {
    return bind_loss(device, "distance_loss", size, y, buffers, gradient, {absolute});
}

}  // namespace espalier
