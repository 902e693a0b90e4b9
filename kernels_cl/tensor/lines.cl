// Sums, maxima and softmax along one axis.

#include "kernels_cl/tensor/line.cl"

__kernel void line_sums(int8 lines_words, const __global float* x, __global float* sums,
                        float factor) {
    UNPACK(Lines, lines, int8);
    FOR_BUNDLES(number, lines) {
        const Bundle bundle = bundle_of(lines, number);
        floatv sum = ZERO;
        FOR_LINE(k, lines) sum += load_line(x, bundle, k);
        store_up_to(sum * factor, sums + bundle.line, bundle.count);
    }
}

// Either result may be null. NaN is the largest value.
__kernel void line_maxima(int8 lines_words, const __global float* x, __global float* maxima,
                          __global float* places, int last) {
    UNPACK(Lines, lines, int8);
    FOR_BUNDLES(number, lines) {
        const Bundle bundle = bundle_of(lines, number);
        floatv best = -INFINITY;
        floatv place = last ? lines.length - 1 : 0;
        FOR_LINE(seen, lines) {
            const int k = last ? lines.length - 1 - seen : seen;
            const floatv value = load_line(x, bundle, k);
            const intv better = (best == best) & !(value <= best);
            place = better ? (floatv)k : place;
            best = better ? value : best;
        }
        if (maxima) store_up_to(best, maxima + bundle.line, bundle.count);
        if (places) store_up_to(place, places + bundle.line, bundle.count);
    }
}

__kernel void softmax(int8 lines_words, const __global float* x, __global float* y, int logarithm) {
    UNPACK(Lines, lines, int8);
    FOR_BUNDLES(number, lines) {
        const Bundle bundle = bundle_of(lines, number);
        floatv largest = -INFINITY;
        FOR_LINE(k, lines) largest = fmax(largest, load_line(x, bundle, k));
        floatv total = ZERO;
        FOR_LINE(k, lines) total += exp(load_line(x, bundle, k) - largest);
        const floatv divisor = logarithm ? log(total) : total;
        FOR_LINE(k, lines) {
            const floatv value = load_line(x, bundle, k) - largest;
            store_line(logarithm ? value - divisor : exp(value) / divisor, y, bundle, k);
        }
    }
}
