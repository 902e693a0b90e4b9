#include "kernels_cl/train/wide_solver.h"

#include "kernels_cl/train/wide_solver.cl.h"

namespace espalier {
namespace {

/// Queues the kernels for the filters of one product.
struct SolverQueue {
    Device& device;
    const FilterProduct& product;
    std::int64_t rows = product.left.columns;
    std::int64_t size = product.left.rows;
    std::int64_t filters = product.left.count * rows;
    std::int64_t weights = filters * size;

    void add(const char* kernel, Grid grid, std::vector<Argument> arguments) const {
        device
            .bind(wide_solver_cl, kernel, Defines().set("WIDTH", product.left.width), grid,
                  std::move(arguments))
            .enqueue();
    }

    /// Of a, less b and c if there are any.
    void multiply(const Buffer& a, const Buffer& b = {}, const Buffer& c = {}) const {
        add("stage", {weights}, {a, b, c, product.left.buffer, weights, rows, size});
        product.launch.enqueue();
    }
};

}  // namespace

std::vector<std::uint8_t> take_admm_steps(Device& device, const AdmmProblem& problem,
                                          const std::vector<AdmmStep>& steps, std::vector<float>& z,
                                          std::vector<float>& u) {
    constexpr std::int64_t bins_a_scope = 256;
    const SolverQueue queue{device, problem.times_inverse};
    const BlockLists& lists = problem.blocks;
    const std::int64_t weights = queue.weights;
    const std::int64_t blocks = std::ssize(lists.starts) - 1;
    const std::int64_t runs = blocks / lists.runs.length;
    const std::int64_t scopes = std::ssize(steps.at(0).wanted);
    std::vector<std::int32_t> all_wanted;
    for (const AdmmStep& step : steps)
        all_wanted.insert(all_wanted.end(), step.wanted.begin(), step.wanted.end());

    const Buffer pruned = device.upload(z);
    const Buffer dual = device.upload(u);
    const Buffer best = device.upload(problem.best);
    const Buffer importance = device.upload(problem.importance);
    const Buffer block_of = device.upload(lists.block_of);
    const Buffer members = device.upload(lists.members);
    const Buffer starts = device.upload(lists.starts);
    const Buffer wanted = device.upload(all_wanted);
    const Buffer bins = device.upload(std::vector<std::int32_t>(scopes * bins_a_scope));
    const Buffer searches = device.allocate(4 * scopes, Element::int32);
    const Buffer keys = device.allocate(blocks, Element::int32);
    const Buffer mask = device.allocate(weights, Element::int8);
    for (std::int64_t step = 0; step < std::ssize(steps); ++step) {
        queue.multiply(pruned, dual, best);
        queue.add("move", {weights},
                  {queue.product.result.buffer, best, dual, problem.penalty, weights, queue.rows,
                   queue.size});
        queue.add("weigh", {blocks}, {dual, importance, starts, members, keys, blocks, queue.size});
        queue.add("spare", {runs},
                  {keys, runs, lists.runs.length, lists.runs.step, lists.runs.kept});
        for (int shift = 56; shift >= 0; shift -= 8) {
            if (blocks >> shift == 0 && shift < 32) continue;  // No number has that byte.
            queue.add("tally", {blocks},
                      {keys, starts, searches, bins, blocks, blocks / scopes, shift});
            queue.add("narrow", {scopes}, {wanted, searches, bins, scopes, step, shift});
        }
        queue.add("project", {weights},
                  {keys, block_of, searches, pruned, dual, mask, steps[step].shrink,
                   lists.has_threshold, weights, blocks / scopes});
    }
    device.read(pruned, z);
    device.read(dual, u);
    const std::vector live = device.read<std::int8_t>(mask);
    return {live.begin(), live.end()};
}

void take_conjugate_steps(Device& device, const FilterProduct& times_curvature,
                          const std::vector<std::uint8_t>& mask, const std::vector<float>& slope,
                          int steps, std::vector<float>& weights) {
    const SolverQueue queue{device, times_curvature};
    const Buffer live = device.upload(std::vector<std::int8_t>(mask.begin(), mask.end()));
    const Buffer moved = device.upload(weights);
    const Buffer slope_left = device.upload(slope);
    const Buffer direction = device.upload(slope);
    for (int step = 0; step < steps; ++step) {
        queue.multiply(direction);
        queue.add("descend", {.x = queue.filters, .teams = true},
                  {times_curvature.result.buffer, live, moved, slope_left, direction, queue.rows,
                   queue.size});
    }
    device.read(moved, weights);
}

}  // namespace espalier
