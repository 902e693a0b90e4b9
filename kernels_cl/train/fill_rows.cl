// Fills each row of dx with factor * dy[row]: the gradient of row_sums. One team takes each row.

#include "kernels_cl/team.cl"

__kernel void fill_rows(const __global float* dy, __global float* dx, int length, float factor) {
    const int row = get_group_id(0);
    const floatv value = dy[row] * factor;
    FOR_SHARE(i, length) store_up_to(value, dx + row * length + i, length - i);
}
