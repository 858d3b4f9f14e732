file(GLOB sources CONFIGURE_DEPENDS workspace/*.cpp)
add_library(fusescope_workspace STATIC ${sources})
target_link_libraries(fusescope_workspace
  PUBLIC fusescope_profiler fusescope_engine Threads::Threads
  PRIVATE nlohmann_json::nlohmann_json)

if(FUSESCOPE_GUI AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/gui/CMakeLists.txt)
  add_subdirectory(gui)
endif()
