fusescope_tests(test_gui . fusescope_workbench)
add_dependencies(test_gui fusescope fusescope-gui fusescope-worker)

# Not a test: it prints CPU times, and is built only when asked for.
add_executable(graph_view_bench EXCLUDE_FROM_ALL bench/graph_view_bench.cpp)
set_target_properties(graph_view_bench PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
target_link_libraries(graph_view_bench PRIVATE fusescope_workbench)
add_dependencies(graph_view_bench fusescope-worker)
