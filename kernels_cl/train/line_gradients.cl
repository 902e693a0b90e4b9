// The gradients of the kernels in lines.cl that a copy does not give.

#include "kernels_cl/tensor/line.cl"

__kernel void maxima_gradient(int8 lines_words, const __global float* places,
                              const __global float* dy, __global float* dx) {
    UNPACK(Lines, lines, int8);
    FOR_BUNDLES(number, lines) {
        const Bundle bundle = bundle_of(lines, number);
        const floatv place = load_up_to(places + bundle.line, bundle.count);
        const floatv gradient = load_up_to(dy + bundle.line, bundle.count);
        FOR_LINE(k, lines) store_line(place == (float)k ? gradient : ZERO, dx, bundle, k);
    }
}

// dx = y * (dy - sum(dy * y)), or for the logarithm dy - exp(y) * sum(dy). `dx` may be `dy`.
__kernel void softmax_gradient(int8 lines_words, const __global float* y, const __global float* dy,
                               __global float* dx, int logarithm) {
    UNPACK(Lines, lines, int8);
    FOR_BUNDLES(number, lines) {
        const Bundle bundle = bundle_of(lines, number);
        floatv sum = ZERO;
        FOR_LINE(k, lines) {
            const floatv gradient = load_line(dy, bundle, k);
            sum += logarithm ? gradient : gradient * load_line(y, bundle, k);
        }
        FOR_LINE(k, lines) {
            const floatv value = load_line(y, bundle, k);
            const floatv gradient = load_line(dy, bundle, k);
            store_line(logarithm ? gradient - exp(value) * sum : value * (gradient - sum), dx,
                       bundle, k);
        }
    }
}
