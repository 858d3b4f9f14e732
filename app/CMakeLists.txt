find_package(CLI11 REQUIRED)

# What the command line and the GUI both call.
file(GLOB sources CONFIGURE_DEPENDS core/*/*.cpp)
add_library(fusescope_core STATIC ${sources})
target_link_libraries(fusescope_core
  PUBLIC fusescope_export fusescope_profiler fusescope_engine Threads::Threads
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)

# The GUI's state, and the jobs that work on it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS workspace/*.cpp)
add_library(fusescope_workspace STATIC ${sources})
target_link_libraries(fusescope_workspace PUBLIC fusescope_core)

# Where a graph's boxes and edges go, in the window and in exported pictures.
file(GLOB sources CONFIGURE_DEPENDS layout/*.cpp)
add_library(fusescope_layout STATIC ${sources})
target_link_libraries(fusescope_layout PUBLIC fusescope_engine)

file(GLOB sources CONFIGURE_DEPENDS export/*.cpp)
add_library(fusescope_export STATIC ${sources})
target_link_libraries(fusescope_export
  PUBLIC fusescope_engine
  PRIVATE fusescope_layout fusescope_profiler nlohmann_json::nlohmann_json)
file(GLOB templates CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/assets/export/*.cuh ${PROJECT_SOURCE_DIR}/assets/export/*.py)
foreach(file ${templates})
  cmake_path(GET file STEM name)
  fusescope_embed(fusescope_export export_${name} ${file})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(fusescope ${sources})
target_link_libraries(fusescope PRIVATE fusescope_core CLI11::CLI11 nlohmann_json::nlohmann_json)
# The Python that `capture` runs inside the user's process.
file(GLOB_RECURSE recorder CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/assets/capture ${PROJECT_SOURCE_DIR}/assets/capture/*.py)
foreach(file ${recorder})
  string(MAKE_C_IDENTIFIER capture_${file} symbol)
  fusescope_embed(fusescope ${symbol} ${PROJECT_SOURCE_DIR}/assets/capture/${file})
  string(APPEND recorder_declarations "extern const char* const ${symbol};\n")
  string(APPEND recorder_rows "{\"${file}\", ${symbol}},\n")
endforeach()
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/capture_files.cpp @ONLY CONTENT "#include <string_view>
#include <vector>
namespace fusescope::embedded {
@recorder_declarations@
std::vector<std::pair<std::string_view, std::string_view>> capture_files();
std::vector<std::pair<std::string_view, std::string_view>> capture_files() { return {@recorder_rows@}; }
}
")
target_sources(fusescope PRIVATE ${PROJECT_BINARY_DIR}/embedded/capture_files.cpp)
set_source_files_properties(cli/arguments.cpp core/document/schedule_file.cpp
                            PROPERTIES COMPILE_DEFINITIONS FUSESCOPE_VERSION="${PROJECT_VERSION}")

fusescope_unite_folders(fusescope_layout)
fusescope_unite_folders(fusescope_export)
fusescope_unite_folders(fusescope_core)
fusescope_unite_folders(fusescope_workspace)
fusescope_unite_folders(fusescope)

# Everything but the tests.
add_custom_target(programs DEPENDS fusescope fusescope-worker)

# A sanitizer's runtime cannot be loaded into Python late.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  add_subdirectory(python)
  add_dependencies(programs fusescope_native)
endif()

if(FUSESCOPE_GUI)
  add_subdirectory(gui)
  add_dependencies(programs fusescope-gui)
endif()
