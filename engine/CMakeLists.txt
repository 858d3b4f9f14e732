file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(fusescope_engine STATIC ${sources})
target_include_directories(fusescope_engine PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(fusescope_engine PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json)
fusescope_embed(fusescope_engine prelude ${PROJECT_SOURCE_DIR}/assets/prelude.cuh)
# Every check on the emulator spends its time in these loops, which are ten times slower in a debug build.
set_source_files_properties(${CMAKE_CURRENT_SOURCE_DIR}/reference/host_machine.cpp PROPERTIES COMPILE_OPTIONS -O2)
fusescope_unite_folders(fusescope_engine)
