/* Runs an Espalier pack from C or C++.
 *
 * Tensors are float32 in row-major order, with the batch axis first and channels second.
 *
 * Threads. Any number may call espalier_open or espalier_open_memory at once, the first time too,
 * and may share a pack's file or bytes. Models share nothing: each thread may run, check and close
 * its own while others do. One model, with its tensors, is for one thread at a time; it may pass to
 * another under a lock of yours. Only espalier_device_name and espalier_metadata may be called on
 * a model that another thread is using. espalier_error is each thread's own.
 *
 * If other code in the process uses the device's driver too, do not let it start the driver during
 * the first open: PoCL crashes when two threads start it at once. A child of fork cannot use the
 * driver once its parent has, nor a model that its parent opened.
 *
 * A driver that compiles may start other programs. So if SIGCHLD is ignored, it has its default
 * action during an open, a check and the first run at a shape. */
#ifndef ESPALIER_H
#define ESPALIER_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__)
#define ESPALIER_API __attribute__((visibility("default")))
#else
#define ESPALIER_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(readability-identifier-naming) */

/* The same numbers as the commands' exit statuses. After any but ESPALIER_OK, see espalier_error.
 */
typedef enum {
    ESPALIER_OK = 0,
    ESPALIER_CHECK_FAILED = 1,
    ESPALIER_BAD_INPUT = 2,
    ESPALIER_DEVICE_ERROR = 3
} espalier_status;

typedef struct espalier_model espalier_model;

/* The model owns all of it. `shape` and `data` may move at the next espalier_set_shape, and an
 * output's `data` at the next espalier_run. Later releases may add fields at the end. */
typedef struct {
    const char* name;
    size_t rank;
    const int64_t* shape;
    size_t size; /* the product of the shape */
    float* data;
} espalier_tensor;

/* The bytes of one pixel, in order. */
typedef enum { ESPALIER_GREY = 0, ESPALIER_RGB = 1, ESPALIER_BGR = 2 } espalier_pixel_format;

/* A picture as a camera gives it. */
typedef struct {
    const uint8_t* pixels;
    size_t width, height;
    size_t row_stride; /* bytes from one row's start to the next's */
    espalier_pixel_format format;
} espalier_frame;

/* NOLINTEND(readability-identifier-naming) */

/* Verifies the pack, opens the device, and prepares for the pack's first shapes. With a NULL
 * `device`, a GPU or accelerator is taken if OpenCL has one, and otherwise the native engine.
 * "native" and "cpu" are that engine, and load no driver. "opencl" is OpenCL's best device, and an
 * index, another type or part of a name is also one of OpenCL's. "reference" is the slow
 * interpreter. On failure *model is NULL. */
ESPALIER_API espalier_status espalier_open(const char* path, const char* device,
                                           espalier_model** model);

/* The same for a pack in memory, which is not needed once this returns. */
ESPALIER_API espalier_status espalier_open_memory(const void* bytes, size_t size,
                                                  const char* device, espalier_model** model);

/* The same two, on the native engine with that many threads. 0, which the others use, is one for
 * each big core that the process may use. The caller's thread is one of them; the rest sleep
 * between runs. The outputs have the same bits at any number. */
ESPALIER_API espalier_status espalier_open_native(const char* path, int threads,
                                                  espalier_model** model);
ESPALIER_API espalier_status espalier_open_memory_native(const void* bytes, size_t size,
                                                         int threads, espalier_model** model);

/* Takes NULL too. */
ESPALIER_API void espalier_close(espalier_model* model);

/* In the model's order; NULL past the last. Fill an input's `data` before a run, and read an
 * output's after it. */
ESPALIER_API const espalier_tensor* espalier_input(const espalier_model* model, size_t index);
ESPALIER_API const espalier_tensor* espalier_output(const espalier_model* model, size_t index);

/* Gives an input another shape, and sets its values to zero; on failure nothing changes. The
 * outputs get their new shapes too. Several inputs may misfit for a while: the outputs then have
 * size 0, and a run fails. */
ESPALIER_API espalier_status espalier_set_shape(espalier_model* model, size_t index,
                                                const int64_t* shape, size_t rank);

/* Fills an input from a frame, with the scale, mean, std and order of channels that the model
 * records. The input must be one picture of the frame's size, with 1 or 3 channels. */
ESPALIER_API espalier_status espalier_set_frame(espalier_model* model, size_t index,
                                                const espalier_frame* frame);

/* Returns once the outputs are there. The first run at a new shape takes longer. */
ESPALIER_API espalier_status espalier_run(espalier_model* model);

/* Gives the outputs of espalier_set_frame and espalier_run, for a model with one input. An int8
 * model takes the frame straight into its bytes, so the input's floats may be left as they were. */
ESPALIER_API espalier_status espalier_run_frame(espalier_model* model, const espalier_frame* frame);

/* Runs the pack's own tests: ESPALIER_CHECK_FAILED if this device's outputs are wrong. The inputs
 * and outputs keep their values. For an int8 model, or outputs that look wrong, it also runs the
 * slow interpreter once for each test. */
ESPALIER_API espalier_status espalier_check(espalier_model* model);

ESPALIER_API const char* espalier_device_name(const espalier_model* model);

/* Text that travels with the model, such as how to normalise its input; NULL if there is none. */
ESPALIER_API const char* espalier_metadata(const espalier_model* model, const char* key);

/* What went wrong in this thread's last call that failed, and the remedy. Never NULL. */
ESPALIER_API const char* espalier_error(void);

ESPALIER_API const char* espalier_version(void);

#ifdef __cplusplus
}
#endif

#endif
