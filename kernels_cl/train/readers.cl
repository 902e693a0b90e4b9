// Which outputs of a pool may see some of its inputs, along one axis.

#include "kernels_cl/tensor/planes.cl"

// The first and last that may see [first, last]: in the image, or if `bordered`, through the
// border.
INLINE int2 readers(int first, int last, int inputs, int outputs, int pad_begin, int pad_end,
                    int stride, int span, bool bordered) {
    const int earliest = first + pad_begin - (span - 1);
    const bool seen_before = bordered && first <= pad_begin;
    const bool seen_after = bordered && last >= inputs - 1 - pad_end;
    return (int2)(earliest <= 0 || seen_before ? 0 : (earliest + stride - 1) / stride,
                  seen_after ? outputs - 1 : min(outputs - 1, (last + pad_begin) / stride));
}
