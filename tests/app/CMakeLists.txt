fusescope_tests(test_workspace workspace fusescope_workspace)

if(FUSESCOPE_GUI AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/gui/CMakeLists.txt)
  add_subdirectory(gui)
endif()
