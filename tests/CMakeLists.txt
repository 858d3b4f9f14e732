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

find_package(Python3 3.11 QUIET)
if(Python3_FOUND)
  add_test(NAME BenchScripts COMMAND Python3::Interpreter -B -m unittest WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/bench)
endif()
