cmake_minimum_required(VERSION 3.22)
project(fusescope VERSION 0.2.0 LANGUAGES C CXX)

option(FUSESCOPE_WERROR "Treat compiler warnings as errors" OFF)
option(FUSESCOPE_CUDA "Build the CUDA device when a toolkit is found" ON)
option(FUSESCOPE_GUI "Build fusescope-gui" ON)
option(FUSESCOPE_TESTS "Build the tests" ON)
option(FUSESCOPE_UNITY "Compile the sources of each folder as one file" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()
# The default linker, on purpose: mold 1.10 can start RELRO on an unmapped page, and that program cannot load.

# Designated initialisers leave fields at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # With optimisation on, GCC 12 reports these inside std::string and std::optional for correct code.
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
  # Its plain -Wshadow objects to a scoped enumerator with the name of a type.
  add_compile_options(-Wshadow=local)
  # It takes a source that is compiled with its folder for a header.
  add_compile_options(-Wno-subobject-linkage)
  # Otherwise it does not inline exported functions in position-independent code.
  add_compile_options(-fno-semantic-interposition)
else()
  add_compile_options(-Wshadow)
endif()
if(FUSESCOPE_WERROR)
  add_compile_options(-Werror)
endif()

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

# Gives `target` the joined text of some files as `extern const char* const fusescope::embedded::<symbol>`,
# so that the programs run from anywhere with no data files beside them.
function(fusescope_embed target symbol)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(text "")
  foreach(file ${ARGN})
    file(READ ${file} part)
    if(NOT text STREQUAL "")
      string(APPEND text "\n")
    endif()
    string(APPEND text "${part}")
  endforeach()
  set(source ${PROJECT_BINARY_DIR}/embedded/${symbol}.cpp)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT "namespace fusescope::embedded {
extern const char* const @symbol@;
const char* const @symbol@ = R\"embedded(@text@)embedded\";
}
")
  target_sources(${target} PRIVATE ${source})
endfunction()

# Most of a file's compile time goes to the same few standard templates, so a folder compiled as one file takes a
# third of the time. The price is that the names private to a file must differ within its folder.
function(fusescope_unite_folders target)
  if(NOT FUSESCOPE_UNITY)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  list(FILTER sources EXCLUDE REGEX "^${PROJECT_BINARY_DIR}/embedded/")
  foreach(source ${sources})
    cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE path)
    cmake_path(GET path PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

if(SKBUILD)
  include(cmake/wheel.cmake)
endif()

add_subdirectory(engine)
add_subdirectory(profiler)
add_subdirectory(app)

include(cmake/layers.cmake)
fusescope_check_includes_before(fusescope_engine)
fusescope_forbid_links(fusescope "${FUSESCOPE_CUDA_LIBRARIES}|${FUSESCOPE_GRAPHICS_LIBRARIES}")
fusescope_forbid_links(fusescope-worker "${FUSESCOPE_GRAPHICS_LIBRARIES}")
if(FUSESCOPE_GUI)
  fusescope_forbid_links(fusescope-gui "${FUSESCOPE_CUDA_LIBRARIES}")
endif()

include(cmake/install.cmake)
if(SKBUILD)
  include(cmake/install_wheel_extras.cmake)
else()
  include(cmake/package.cmake)
endif()

if(FUSESCOPE_TESTS)
  find_package(GTest CONFIG QUIET)
  if(TARGET GTest::gmock)
    enable_testing()
    add_subdirectory(tests)
  else()
    message(STATUS "Tests: left out, as GoogleTest and GoogleMock were not found")
  endif()
endif()
