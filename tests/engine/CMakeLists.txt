foreach(part graph import inductor knobs layers lower rewrite schedule memory codegen reference)
  fusescope_tests(test_${part} ${part} fusescope_engine)
endforeach()
fusescope_tests(test_models models fusescope_engine fusescope_onnx_schema)

add_executable(bench_replan bench/replan_bench.cpp)
set_target_properties(bench_replan PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(bench_replan PRIVATE fusescope_engine)
