find_package(Protobuf REQUIRED)

espalier_library(trainer
    SOURCES annealing.cpp backward.cpp batches.cpp checkpoint.cpp checkpoint.proto
            checkpoint_folder.cpp decisions.cpp distortion.cpp estimate.cpp evaluate.cpp feed.cpp
            fidelity.cpp fusion.cpp jackknife.cpp
            learner.cpp objective.cpp optimizer.cpp parameters.cpp passes.cpp selection.cpp
            stage_plan.cpp stages.cpp step_profile.cpp teacher.cpp tuner.cpp
    PUBLIC espalier_data espalier_runtime espalier_sparsity espalier_train_kernels
    PRIVATE espalier_formats protobuf::libprotobuf)
protobuf_generate(TARGET espalier_trainer)
target_include_directories(espalier_trainer SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
