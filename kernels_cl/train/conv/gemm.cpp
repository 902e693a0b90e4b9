#include "kernels_cl/train/conv/gemm.h"

#include <clblast.h>

#include <algorithm>

namespace espalier {
namespace {

/// The kernels that are tuned, and the parameters that CLBlast requires for each.
const std::map<std::string, std::vector<std::string>>& tuned_kernels() {
    static const std::map<std::string, std::vector<std::string>> kernels{
        {"Xgemm",
         {"GEMMK", "KREG", "KWG", "KWI", "MDIMA", "MDIMC", "MWG", "NDIMB", "NDIMC", "NWG", "SA",
          "SB", "STRM", "STRN", "VWM", "VWN"}},
        {"GemmRoutine", {"XGEMM_MIN_INDIRECT_SIZE"}},
        {"Copy", {"COPY_DIMX", "COPY_DIMY", "COPY_VW", "COPY_WPT"}},
        {"Pad", {"PAD_DIMX", "PAD_DIMY", "PAD_WPTX", "PAD_WPTY"}},
        {"Transpose", {"TRA_DIM", "TRA_PAD", "TRA_SHUFFLE", "TRA_WPT"}},
        {"Padtranspose", {"PADTRA_PAD", "PADTRA_TILE", "PADTRA_WPT"}}};
    return kernels;
}

}  // namespace

Launch gemm(Device& device, std::int64_t count, const Matrices& left, const Matrices& right,
            const Buffer& product) {
    // CLBlast caches programs by context, and must drop them before that context is released.
    device.before_closing("clblast", [] { clblast::ClearCache(); });
    return {"gemm", [=, &device] {
                cl_command_queue queue = device.queue();
                const auto layout = clblast::Layout::kRowMajor;
                const auto transpose = [](const Matrices& matrices) {
                    return matrices.transposed ? clblast::Transpose::kYes : clblast::Transpose::kNo;
                };
                const std::size_t m = left.transposed ? left.columns : left.rows;
                const std::size_t k = left.transposed ? left.rows : left.columns;
                const std::size_t n = right.transposed ? right.rows : right.columns;
                cl_mem a = memory_of(left.buffer);
                cl_mem b = memory_of(right.buffer);
                cl_mem c = memory_of(product);
                // CLBlast may compute 0 * the old product, which is NaN if the memory held one.
                const float zero = 0;
                cl_event event = nullptr;
                check_cl(clEnqueueFillBuffer(queue, c, &zero, sizeof zero, 0,
                                             count * m * n * sizeof zero, 0, nullptr, &event),
                         "clear a buffer");
                const Event first(event, clReleaseEvent);
                const clblast::StatusCode status =
                    count == 1 ? clblast::Gemm(layout, transpose(left), transpose(right), m, n, k,
                                               1.0F, a, 0, left.columns, b, 0, right.columns, 0.0F,
                                               c, 0, n, &queue, &event)
                               : clblast::GemmStridedBatched(
                                     layout, transpose(left), transpose(right), m, n, k, 1.0F, a, 0,
                                     left.columns, m * k, b, 0, right.columns, k * n, 0.0F, c, 0, n,
                                     m * n, count, &queue, &event);
                check_cl(static_cast<cl_int>(status), "multiply matrices with CLBlast");
                device.note_work(first, {event, clReleaseEvent});
            }};
}

bool is_usable(const GemmParameters& parameters) {
    // CLBlast divides by its sizes, and only these switches may be 0.
    constexpr std::array<std::string_view, 8> switches{
        "GEMMK", "SA", "SB", "STRM", "STRN", "TRA_PAD", "TRA_SHUFFLE", "PADTRA_PAD"};
    const auto in_range = [&](const auto& entry) {
        const bool is_switch = std::ranges::count(switches, entry.first) > 0;
        return is_switch ? entry.second == 0 || entry.second == 1
                         : entry.second > 0 && entry.second <= 1 << 16;
    };
    const auto is_whole = [&](const auto& kernel) {
        const auto found = parameters.find(kernel.first);
        const auto is_given = [&](const std::string& name) { return found->second.contains(name); };
        return found != parameters.end() && std::ranges::all_of(kernel.second, is_given) &&
               std::ranges::all_of(found->second, in_range);
    };
    return parameters.empty() || (parameters.size() == tuned_kernels().size() &&
                                  std::ranges::all_of(tuned_kernels(), is_whole));
}

GemmParameters gemm_parameters(const Device& device) {
    GemmParameters parameters;
    for (const auto& [kernel, names] : tuned_kernels()) {
        std::unordered_map<std::string, std::size_t> values;
        check_cl(static_cast<cl_int>(clblast::RetrieveParameters(
                     device.id(), kernel, clblast::Precision::kSingle, values)),
                 "give CLBlast's parameters");
        parameters[kernel].insert(values.begin(), values.end());
    }
    return parameters;
}

void set_gemm_parameters(const Device& device, const GemmParameters& parameters) {
    for (const auto& [kernel, values] : parameters) {
        check_cl(
            static_cast<cl_int>(clblast::OverrideParameters(
                device.id(), kernel, clblast::Precision::kSingle, {values.begin(), values.end()})),
            "take CLBlast's tuned parameters");
    }
}

}  // namespace espalier
