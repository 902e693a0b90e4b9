// The mean of each plane of words. One team takes a plane, whose sums must fit 31 bits.

#include "kernels_cl/device/team.cl"
#include "kernels_cl/wide/levels.cl"

__kernel void average(const __global uint* x, __global uint* y, int length, int zero_point,
                      float factor, int4 levels_words) {
    UNPACK(Levels, levels, int4);
    __local int room[MAX_TEAM];
    x += get_group_id(0) * length;
    int4 share = 0;
    FOR_SHARE(i, length) share += convert_int4(as_uchar4(x[i])) - zero_point;
    int4 sums;
    sums.x = team_count(share.x, room);
    sums.y = team_count(share.y, room);
    sums.z = team_count(share.z, room);
    sums.w = team_count(share.w, room);
    if (TEAM_RANK == 0) y[get_group_id(0)] = word_of(convert_float4(sums) * factor, levels);
}
