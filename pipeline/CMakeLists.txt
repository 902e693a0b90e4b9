add_subdirectory(config)
add_subdirectory(convert)

espalier_library(pipeline
    SOURCES accuracy_floor.cpp board_export.cpp budget.cpp caffe_export.cpp calibration.cpp
            evaluation.cpp figures.cpp inference.cpp inspection.cpp json.cpp junit.cpp metrics.cpp
            model_and_data.cpp model_classes.cpp model_file.cpp output_files.cpp report/charts.cpp
            report/findings.cpp report/html.cpp report/latency.cpp report/layers.cpp report/page.cpp
            report/recipe.cpp report/run_report.cpp report/training.cpp run.cpp run_boards.cpp
            run_estimate.cpp run_folder.cpp run_plan.cpp run_scores.cpp score_text.cpp
            sensitivity.cpp timing.cpp training_tuning.cpp trials.cpp
    PUBLIC espalier_boards espalier_caffe espalier_config espalier_convert espalier_export
           espalier_trainer
    PRIVATE espalier_formats)
