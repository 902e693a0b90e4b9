find_package(LAPACK REQUIRED)
find_package(Protobuf REQUIRED)

espalier_library(trainer
    SOURCES objective.cpp selection.cpp
            detector/decoder.cpp detector/detector.cpp detector/layouts.cpp
            loop/checkpoint.cpp loop/checkpoint.proto loop/checkpoint_folder.cpp loop/estimate.cpp
            loop/find_rate.cpp loop/refitter.cpp loop/stage_plan.cpp loop/stage_start.cpp
            loop/stages.cpp
            ranks/calls.cpp ranks/cores.cpp ranks/ranks.cpp
            refit/channel_order.cpp refit/covariance.cpp refit/fitter.cpp refit/flow.cpp
            refit/layer_fit.cpp refit/refit_estimate.cpp refit/route.cpp refit/samples.cpp
            refit/stack.cpp refit/survey.cpp
            score/average_precision.cpp score/worst_pictures.cpp
            score/batches.cpp score/decisions.cpp score/distortion.cpp score/evaluate.cpp
            score/expected_drop.cpp score/fidelity.cpp score/jackknife.cpp score/kept_boxes.cpp
            score/shared_runs.cpp
            step/annealing.cpp step/backward.cpp step/exchange.cpp step/feed.cpp step/learner.cpp
            step/optimizer.cpp step/parameters.cpp step/passes.cpp step/step_profile.cpp
            step/teacher.cpp step/tuner.cpp
    PUBLIC espalier_data espalier_runtime espalier_sparsity espalier_train_kernels
    PRIVATE espalier_formats LAPACK::LAPACK protobuf::libprotobuf)
protobuf_generate(TARGET espalier_trainer)
target_include_directories(espalier_trainer SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

if(ESPALIER_MPI)
    set(MPI_CXX_SKIP_MPICXX ON)
    find_package(MPI COMPONENTS CXX)
    if(NOT MPI_FOUND)
        message(FATAL_ERROR "MPI was not found: install libopenmpi-dev, or add -DESPALIER_MPI=OFF")
    endif()
    espalier_library(launch SOURCES ranks/mpi.cpp PUBLIC espalier_trainer PRIVATE MPI::MPI_CXX)
else()
    espalier_library(launch SOURCES ranks/without_mpi.cpp PUBLIC espalier_trainer)
endif()
