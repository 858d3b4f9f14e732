# A workspace starts the worker and the command line that are beside the running program, which here is a test.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
file(CREATE_LINK ../bin/fusescope-worker ${PROJECT_BINARY_DIR}/tests/fusescope-worker SYMBOLIC)
file(CREATE_LINK ../bin/fusescope ${PROJECT_BINARY_DIR}/tests/fusescope SYMBOLIC)

find_package(SQLite3 REQUIRED)
find_package(ZLIB REQUIRED)

fusescope_tests(test_core core fusescope_core)
add_dependencies(test_core fusescope-worker)

fusescope_tests(test_report report fusescope_core ZLIB::ZLIB)
add_dependencies(test_report fusescope-worker)

fusescope_tests(test_workspace workspace fusescope_workspace)
add_dependencies(test_workspace fusescope-worker)

fusescope_tests(test_export export fusescope_workspace nlohmann_json::nlohmann_json)

fusescope_tests(test_cli cli fusescope_profiler nlohmann_json::nlohmann_json SQLite::SQLite3)
add_dependencies(test_cli fusescope fusescope-worker)

if(FUSESCOPE_GUI)
  add_subdirectory(gui)
endif()
