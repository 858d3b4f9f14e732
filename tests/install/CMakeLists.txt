set(parts Programs Completion Bash Zsh Fish)
if(FUSESCOPE_GUI)
  list(APPEND parts Window DesktopEntry)
endif()
foreach(part ${parts})
  fusescope_python_test(Install.${part} test_install.${part})
endforeach()

if(TARGET fusescope_native)
  fusescope_pytorch_test(Install.BackEnd test_install.BackEnd)
  set_property(TEST Install.BackEnd APPEND PROPERTY ENVIRONMENT CMAKE_COMMAND=${CMAKE_COMMAND}
               FUSESCOPE_BUILD_DIR=${PROJECT_BINARY_DIR} PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/docs)
endif()

fusescope_python_test(Install.BuildMessage test_pip.BuildMessage)
# Each builds everything again, which is bearable only if ccache has this build's objects.
if(CCACHE AND FUSESCOPE_GUI AND TARGET fusescope_cudnn AND CMAKE_BUILD_TYPE STREQUAL Release)
  foreach(part Wheel GitUrl)
    fusescope_pytorch_test(Install.${part} test_pip.${part})
    set_property(TEST Install.${part} APPEND PROPERTY ENVIRONMENT
                 CXX=${CMAKE_CXX_COMPILER} CMAKE_ARGS=-DFUSESCOPE_WERROR=${FUSESCOPE_WERROR} CMAKE_BUILD_PARALLEL_LEVEL=1)
  endforeach()
endif()
