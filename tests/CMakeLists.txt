find_package(GTest REQUIRED)
include(GoogleTest)

add_library(fusescope_test_support STATIC support/paths.cpp)
target_include_directories(fusescope_test_support PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(fusescope_test_support PRIVATE SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_library(fusescope_test_cache OBJECT support/own_cache.cpp)

# Builds the sources in `folder` into a test program, linked with the libraries that follow.
function(fusescope_tests name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*.cpp)
  if(NOT sources)
    return()
  endif()
  add_executable(${name} ${sources} $<TARGET_OBJECTS:fusescope_test_cache>)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(${name} PRIVATE ${ARGN} fusescope_test_support GTest::gmock GTest::gtest_main)
  target_compile_options(${name} PRIVATE -O0)  # the tests' own code is not worth optimising
  fusescope_unite_folders(${name})
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 PROPERTIES TIMEOUT 600)
endfunction()

add_subdirectory(engine)
add_subdirectory(profiler)
add_subdirectory(app)
add_subdirectory(fuzz)

# Runs a unittest module or class of the calling folder. A test that skips any part shows as skipped.
function(fusescope_python_test name tests)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest -v ${tests}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_REGULAR_EXPRESSION "OK \\(skipped=")
  set_property(TEST ${name} PROPERTY ENVIRONMENT
    CMAKE_COMMAND=${CMAKE_COMMAND} FUSESCOPE=$<TARGET_FILE:fusescope> FUSESCOPE_BUILD_DIR=${PROJECT_BINARY_DIR}
    FUSESCOPE_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/cache PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/docs)
endfunction()

# The same under the Python that $FUSESCOPE_PYTHON names when the test runs, which has PyTorch and ONNX.
function(fusescope_pytorch_test name tests)
  add_test(NAME ${name} COMMAND ${PROJECT_SOURCE_DIR}/tests/support/with_pytorch.sh -m unittest -v ${tests}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77 SKIP_REGULAR_EXPRESSION "OK \\(skipped="
                       LABELS pytorch)
  set_property(TEST ${name} PROPERTY ENVIRONMENT FUSESCOPE=$<TARGET_FILE:fusescope>
    FUSESCOPE_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/cache PYTHONPYCACHEPREFIX=${PROJECT_BINARY_DIR}/tests/pycache
    XDG_STATE_HOME=${PROJECT_BINARY_DIR}/tests/state OMP_NUM_THREADS=1)
endfunction()

foreach(folder backend conformance exported storage torch)
  add_subdirectory(${folder})
endforeach()

find_package(Python3 3.10 QUIET)
if(Python3_FOUND)
  add_subdirectory(docs)
  add_subdirectory(install)
  add_subdirectory(layers)
else()
  add_test(NAME Docs.Install.Layers COMMAND ${CMAKE_COMMAND} -E echo "These tests need Python 3.10 or later")
  set_tests_properties(Docs.Install.Layers PROPERTIES SKIP_REGULAR_EXPRESSION need)
endif()
if(Python3_VERSION VERSION_GREATER_EQUAL 3.11)
  add_test(NAME BenchScripts COMMAND Python3::Interpreter -B -m unittest test_bench WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/bench)
endif()
