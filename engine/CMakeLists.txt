espalier_library(engine
    SOURCES activations.cpp engine.cpp fastest.cpp unfolding.cpp weighted.cpp
            conv/band_layout.cpp conv/bands.cpp conv/conv_shape.cpp conv/kernel_choice.cpp
            conv/packed_weights.cpp conv/paired_rows.cpp conv/quartets.cpp conv/routine.cpp conv/schedule.cpp
            conv/wide_schedule.cpp conv/winograd.cpp
            device/device_info.cpp
            integers/bytes.cpp integers/integer_weights.cpp integers/phases.cpp integers/word_kernel.cpp
            tensor/blend.cpp tensor/function.cpp tensor/layout.cpp tensor/lines.cpp
            tensor/planes.cpp tensor/pool_shape.cpp tensor/rank_tiles.cpp tensor/tile_network.cpp tensor/view.cpp
    PUBLIC espalier_graph)
# Their loops go over every weight as a model opens, and -O2 alone would leave them scalar.
foreach(library graph engine)
    target_compile_options(espalier_${library} PRIVATE -ftree-vectorize)
endforeach()
