option(FUSESCOPE_FUZZER "Link tests/fuzz with libFuzzer, as the fuzz preset does" OFF)

file(GLOB sources CONFIGURE_DEPENDS harness/*.cpp)
add_library(fusescope_fuzz_harness STATIC ${sources})
target_link_libraries(fusescope_fuzz_harness PUBLIC fusescope_workspace fusescope_devices fusescope_test_support
                      PRIVATE nlohmann_json::nlohmann_json PkgConfig::MODEL_LIBRARIES)

# Every build compiles the entry points, so that they cannot rot. Only clang can link them.
file(GLOB sources CONFIGURE_DEPENDS libfuzzer/*.cpp)
if(FUSESCOPE_FUZZER)
  add_executable(fusescope-fuzzer ${sources})
  target_link_options(fusescope-fuzzer PRIVATE -fsanitize=fuzzer)
  target_compile_options(fusescope-fuzzer PRIVATE -fno-sanitize=all)  # the mutators are not what is tested
else()
  add_library(fusescope-fuzzer OBJECT ${sources})
  target_compile_options(fusescope-fuzzer PRIVATE -O0)
endif()
target_link_libraries(fusescope-fuzzer PRIVATE fusescope_fuzz_harness)
target_compile_options(fusescope_fuzz_harness PRIVATE -O0)
fusescope_unite_folders(fusescope_fuzz_harness)
fusescope_unite_folders(fusescope-fuzzer)

fusescope_tests(test_fuzz replay fusescope_fuzz_harness)
