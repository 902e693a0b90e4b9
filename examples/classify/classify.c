/* Classifies a JPEG or PNG picture, and prints the class's number, its score and its name.
 * Usage: classify MODEL.pack PICTURE [DEVICE] */
#include <espalier.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STB_IMAGE_IMPLEMENTATION
#define STBI_ONLY_JPEG
#define STBI_ONLY_PNG
#define STBI_NO_LINEAR
#include <stb/stb_image.h>

/* Channel c of the upright pixel (y, x) is first[y * down + x * across + c]. */
typedef struct {
    const unsigned char* first;
    long width, height, down, across;
} Picture;

static void fail(const char* file, const char* reason) {
    fprintf(stderr, "error: %s: %s\n", file, reason);
    exit(ESPALIER_BAD_INPUT);
}

static void check(espalier_status status) {
    if (status == ESPALIER_OK) return;
    fprintf(stderr, "error: %s\n", espalier_error());
    exit((int)status);
}

static unsigned long exif_number(const unsigned char* exif, unsigned long at, int bytes) {
    unsigned long value = 0;
    for (int i = 0; i < bytes; ++i)
        value = value << 8 | exif[at + (exif[0] == 'I' ? bytes - 1 - i : i)];
    return value;
}

/* A camera stores the pixels as they fell, and says in EXIF which way is up: 1 to 8. */
static unsigned long orientation_of(FILE* jpeg) {
    static unsigned char segment[65536];
    unsigned char head[4];
    rewind(jpeg);
    if (fread(head, 1, 2, jpeg) != 2 || head[1] != 0xD8) return 1;
    while (fread(head, 1, 4, jpeg) == 4 && head[1] != 0xDA) {
        const size_t size = (size_t)(head[2] << 8 | head[3]) - 2;
        if (size > sizeof segment || fread(segment, 1, size, jpeg) != size) break;
        if (head[1] != 0xE1 || size < 16 || memcmp(segment, "Exif", 5) != 0) continue;
        const unsigned char* exif = segment + 6;
        const unsigned long table = exif_number(exif, 4, 4);
        if (table > size - 8) break;
        unsigned long left = exif_number(exif, table, 2);
        for (unsigned long at = table + 2; left > 0 && at + 12 <= size - 6; at += 12, --left) {
            const unsigned long value = exif_number(exif, at + 8, 2);
            if (exif_number(exif, at, 2) == 0x112 && value >= 1 && value <= 8) return value;
        }
    }
    return 1;
}

static Picture upright(const unsigned char* pixels, long width, long height, long channels,
                       unsigned long orientation) {
    const int from_right = orientation == 2 || orientation == 3 || orientation >= 7;
    const int from_bottom =
        orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
    const long column = from_right ? -channels : channels;
    const long row = (from_bottom ? -width : width) * channels;
    pixels += (from_right * (width - 1) + from_bottom * (height - 1) * width) * channels;
    return orientation <= 4 ? (Picture){pixels, width, height, row, column}
                            : (Picture){pixels, height, width, column, row};
}

/* Where one pixel of a resized axis comes from: a triangle round `centre`, which is wider than
 * bilinear's when the picture shrinks. Espalier trains and tests with the same filter. */
typedef struct {
    double centre, reach;
    long first, end;
} Span;

static Span span_of(long pixel, long from, long to) {
    const double scale = (double)from / (double)to;
    Span span = {((double)pixel + 0.5) * scale, scale > 1 ? scale : 1, 0, 0};
    span.first = span.centre > span.reach ? (long)(span.centre - span.reach) : 0;
    span.end = (long)(span.centre + span.reach) + 1;
    if (span.end > from) span.end = from;
    return span;
}

static double weight_in(Span span, long pixel) {
    const double distance = fabs((double)pixel + 0.5 - span.centre) / span.reach;
    return distance < 1 ? 1 - distance : 0;
}

static double blend(Picture picture, long channel, Span rows, Span columns) {
    double sum = 0, weights = 0;
    for (long y = rows.first; y < rows.end; ++y) {
        for (long x = columns.first; x < columns.end; ++x) {
            const double weight = weight_in(rows, y) * weight_in(columns, x);
            sum += weight * picture.first[y * picture.down + x * picture.across + channel];
            weights += weight;
        }
    }
    return sum / weights;
}

/* The model records one number for all channels, or one for each with commas between. */
static double recorded(const espalier_model* model, const char* key, long channel, double usual) {
    const char* text = espalier_metadata(model, key);
    if (text == NULL) return usual;
    for (; channel > 0 && strchr(text, ',') != NULL; --channel) text = strchr(text, ',') + 1;
    return strtod(text, NULL);
}

/* input = (pixel * scale - mean) / std, at the model's size and in its order of channels. */
static void fill_input(const espalier_model* model, const char* pack, const char* path) {
    const espalier_tensor* input = espalier_input(model, 0);
    const int64_t* shape = input->shape;
    const int channels_last = shape[3] <= 4 && shape[1] > 4 && shape[2] > 4; /* as Keras has it */
    const long channels = (long)shape[channels_last ? 3 : 1];
    const long height = (long)shape[2 - channels_last], width = (long)shape[3 - channels_last];
    if (channels > 4) fail(pack, "the model takes more channels than a picture has");

    FILE* file = fopen(path, "rb");
    if (file == NULL) fail(path, "cannot be opened");
    int stored_width = 0, stored_height = 0;
    unsigned char* pixels =
        stbi_load_from_file(file, &stored_width, &stored_height, NULL, (int)channels);
    if (pixels == NULL) fail(path, "is not a whole JPEG or PNG picture");
    const Picture picture =
        upright(pixels, stored_width, stored_height, channels, orientation_of(file));
    fclose(file);

    const char* order = espalier_metadata(model, "espalier.channels");
    const int reversed = order != NULL && strcmp(order, "bgr") == 0;
    if (espalier_metadata(model, "espalier.missing_mean_file") != NULL &&
        espalier_metadata(model, "espalier.mean") == NULL)
        fail(pack, "the model's mean is unknown; pack it again with its mean_file in place");
    if (espalier_metadata(model, "espalier.scale") == NULL)
        fprintf(stderr, "warning: %s records no normalisation, so it gets RGB from 0 to 1\n", pack);
    for (long c = 0; c < channels; ++c) {
        const double scale = recorded(model, "espalier.scale", c, 1.0 / 255);
        const double mean = recorded(model, "espalier.mean", c, 0);
        const double std = recorded(model, "espalier.std", c, 1);
        for (long i = 0; i < height * width; ++i) {
            const double pixel = blend(picture, reversed ? channels - 1 - c : c,
                                       span_of(i / width, picture.height, height),
                                       span_of(i % width, picture.width, width));
            input->data[channels_last ? i * channels + c : c * height * width + i] =
                (float)((pixel * scale - mean) / std);
        }
    }
    stbi_image_free(pixels);
}

/* The model records a name on each line, if it knows them. */
static void print_class(const espalier_model* model, size_t number, float score) {
    const char* name = espalier_metadata(model, "espalier.classes");
    for (size_t i = 0; i < number && name != NULL; ++i) {
        name = strchr(name, '\n');
        if (name != NULL) ++name;
    }
    const int length = name == NULL ? 0 : (int)strcspn(name, "\n");
    printf("%zu %g%s%.*s\n", number, score, length > 0 ? " " : "", length, length > 0 ? name : "");
}

int main(int argc, char** argv) {
    if (argc != 3 && argc != 4) {
        fprintf(stderr, "usage: classify MODEL.pack PICTURE [DEVICE]\n");
        return ESPALIER_BAD_INPUT;
    }
    espalier_model* model = NULL;
    check(espalier_open(argv[1], argc == 4 ? argv[3] : NULL, &model));
    check(espalier_check(model));

    const espalier_tensor* input = espalier_input(model, 0);
    if (input->rank != 4 || espalier_input(model, 1) != NULL)
        fail(argv[1], "the model does not take one picture");
    const int64_t one_picture[] = {1, input->shape[1], input->shape[2], input->shape[3]};
    check(espalier_set_shape(model, 0, one_picture, 4));
    const espalier_tensor* scores = espalier_output(model, 0);
    const int named = espalier_metadata(model, "espalier.classes") != NULL;
    if (scores->rank < 2 || scores->size != (size_t)scores->shape[1] ||
        (scores->size == 1 && !named))
        fail(argv[1], "the model does not give a score for each class");

    fill_input(model, argv[1], argv[2]);
    check(espalier_run(model));
    size_t best = 0;
    for (size_t i = 0; i < scores->size; ++i) {
        if (isnan(scores->data[i])) fail(argv[1], "the model gives NaN for this picture");
        if (scores->data[i] > scores->data[best]) best = i;
    }
    /* A single score is the logit of the second of two classes. */
    print_class(model, scores->size == 1 ? scores->data[0] > 0 : best, scores->data[best]);
    espalier_close(model);
    return 0;
}
