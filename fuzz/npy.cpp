// An .npy file: whole, and as both the samples and the targets of a data set.
#include "data/codecs/npy.h"
#include "data/batches/dataset.h"

#include "data/samples/samples.h"
#include "fuzz/target.h"

void espalier::fuzz(std::string_view bytes) {
    const StoredArray array = parse_npy(bytes);
    require(std::ssize(to_floats(read_whole(array))) == element_count(array.shape));

    Random random(bytes.size());
    DataRequest request{static_cast<Split>(random.below(2)),
                        {Shape(2 + random.below(4), free_size)},
                        static_cast<Wanted>(random.below(4))};
    request.inputs[0][random.below(2) == 0 ? 1 : request.inputs[0].size() - 1] =
        1 + random.below(3);
    const DataSettings settings{.resize = Shape(random.below(2), 3),
                                .crop = Shape(random.below(2), 2),
                                .flip = random.below(2) == 0};
    // Resizing gives every axis a length, however many there are.
    if (array.shape.size() > 8) return;
    const Dataset data(array_samples({array}, array, {count_samples(array) - 1}, request), settings,
                       request);
    Batch batch;
    data.fill(std::vector{data.size() - 1}, batch, random);
    require(shapes_of(batch.inputs) == data.input_shapes(1));
}
