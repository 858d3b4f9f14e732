# What differs when pip builds, by pyproject.toml. Nobody reads CMake's output then, so whatever is missing of CUDA is
# downloaded, and a build that would still lack a part fails.

if(CCACHE AND CMAKE_CXX_COMPILER_LAUNCHER STREQUAL CCACHE)
  # pip clones a git URL into a new folder each time.
  list(PREPEND CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR})
endif()

if(FUSESCOPE_CUDA)
  include(${CMAKE_CURRENT_LIST_DIR}/download_cuda.cmake)
endif()

function(fusescope_require_all_of_cuda)
  get_target_property(of_runtime fusescope_runtime COMPILE_DEFINITIONS)
  get_target_property(of_devices fusescope_devices COMPILE_DEFINITIONS)
  foreach(part CUDA CUDNN NCCL)
    if(FUSESCOPE_CUDA AND NOT "${of_runtime};${of_devices};" MATCHES "FUSESCOPE_HAS_${part};")
      message(FATAL_ERROR "This build would lack ${part}; see the \"Devices:\" line above. With "
                          "CMAKE_ARGS=-DFUSESCOPE_DOWNLOAD_CUDA=ON it downloads CUDA instead of using the toolkit here. "
                          "With CMAKE_ARGS=-DFUSESCOPE_CUDA=OFF it has the emulator alone.")
    endif()
  endforeach()
endfunction()
cmake_language(DEFER CALL fusescope_require_all_of_cuda)
