/* Prints the class of each sample in a file of raw float32 values.
 * Usage: classify MODEL.pack SAMPLES.raw COUNT [DEVICE] */
#include <espalier.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(espalier_status status) {
    if (status == ESPALIER_OK) return;
    fprintf(stderr, "error: %s\n", espalier_error());
    exit((int)status);
}

int main(int argc, char** argv) {
    if (argc < 4) {
        fprintf(stderr, "usage: classify MODEL.pack SAMPLES.raw COUNT [DEVICE]\n");
        return 2;
    }
    espalier_model* model = NULL;
    check(espalier_open(argv[1], argc > 4 ? argv[4] : NULL, &model));
    check(espalier_check(model));

    const espalier_tensor* input = espalier_input(model, 0);
    int64_t shape[8];
    memcpy(shape, input->shape, input->rank * sizeof *shape);
    shape[0] = atoi(argv[3]);
    check(espalier_set_shape(model, 0, shape, input->rank));

    FILE* samples = fopen(argv[2], "rb");
    if (!samples || fread(input->data, sizeof(float), input->size, samples) != input->size) {
        fprintf(stderr, "error: %s: cannot read %zu floats\n", argv[2], input->size);
        exit(2);
    }
    fclose(samples);
    check(espalier_run(model));

    const espalier_tensor* output = espalier_output(model, 0);
    const size_t classes = output->size / (size_t)shape[0];
    for (const float* row = output->data; row < output->data + output->size; row += classes) {
        size_t best = 0;
        for (size_t i = 1; i < classes; ++i) best = row[i] > row[best] ? i : best;
        printf("%zu %g\n", best, row[best]);
    }
    espalier_close(model);
    return 0;
}
