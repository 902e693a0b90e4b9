add_subdirectory(config)
add_subdirectory(convert)

espalier_library(pipeline
    SOURCES commands/assist.cpp commands/boards.cpp commands/compress.cpp
            commands/convert.cpp commands/devices.cpp commands/eval.cpp
            commands/export.cpp commands/infer.cpp commands/inspect.cpp commands/outcome.cpp
            commands/output_files.cpp commands/pack.cpp commands/request.cpp commands/run.cpp
            commands/selftest.cpp commands/sensitivity.cpp commands/time.cpp commands/tune.cpp
            compress/journal.cpp compress/judge.cpp compress/ladders.cpp compress/pruning_trials.cpp
            compress/recipes.cpp compress/result.cpp compress/rounding_trials.cpp compress/search.cpp
            compress/setting.cpp compress/standings.cpp compress/statistics.cpp compress/timetable.cpp
            compress/workshop.cpp
            deploy/board_export.cpp deploy/caffe_export.cpp deploy/calibration.cpp
            deploy/open_device.cpp deploy/timing.cpp
            model/evaluation.cpp model/inference.cpp model/model_and_data.cpp
            model/model_classes.cpp model/model_detector.cpp model/model_file.cpp
            model/model_pixels.cpp model/recognition.cpp model/resident_model.cpp
            model/run_files.cpp model/score_command.cpp
            report/board_json.cpp report/figures.cpp report/findings.cpp report/json.cpp
            report/junit.cpp report/metrics.cpp report/recipe.cpp report/run_json.cpp
            report/run_report.cpp report/score_text.cpp report/search_report.cpp
            report/page/charts.cpp report/page/differences.cpp report/page/html.cpp
            report/page/latency.cpp report/page/layers.cpp report/page/page.cpp
            report/page/search.cpp report/page/training.cpp
            run/accuracy_floor.cpp run/boards.cpp run/estimate.cpp run/execute.cpp
            run/floor_text.cpp run/folder.cpp run/model_export.cpp run/other_ranks.cpp run/plan.cpp
            run/run_budget.cpp run/run_stages.cpp run/scores.cpp run/training_tuning.cpp
            search/budget.cpp search/sensitivity.cpp search/trials.cpp
    PUBLIC espalier_boards espalier_caffe espalier_config espalier_convert espalier_export
           espalier_trainer
    PRIVATE espalier_formats)
