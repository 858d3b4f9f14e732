# Downloads NVIDIA's packages from PyPI for what a pip build cannot find: the toolkit, NCCL, cuDNN and its frontend.
# Only their headers and the static runtime are used. The versions are those of the oldest PyTorch that we support.

set(toolkit_packages
    nvidia-cuda-runtime==13.0.96 nvidia-cuda-crt==13.0.88 nvidia-cuda-cccl==13.0.85 nvidia-cuda-nvcc==13.0.88
    nvidia-cuda-nvrtc==13.0.88 nvidia-cuda-cupti==13.0.85 nvidia-cuda-profiler-api==13.0.85 nvidia-cublas==13.1.0.3)
set(nccl_version 2.28.9)
file(READ ${PROJECT_SOURCE_DIR}/assets/setup.sh setup)
foreach(name cudnn_version cudnn_frontend_version)
  string(REGEX MATCH "\n${name}=([0-9.]+)" line "${setup}")
  set(${name} ${CMAKE_MATCH_1})
endforeach()

# Makes `destination` the `folder` of the packages that follow, unless it is there already.
function(fusescope_download folder destination)
  if(EXISTS ${destination})
    return()
  endif()
  list(JOIN ARGN " " names)
  message(STATUS "Downloading ${names}")
  set(scratch ${destination}.download)
  file(REMOVE_RECURSE ${scratch})
  # Nothing that Python runs is kept, so the packages need not suit this Python.
  execute_process(COMMAND ${Python_EXECUTABLE} -m pip install --quiet --disable-pip-version-check --no-deps --no-compile
                          --only-binary :all: --python-version 3.12 --target ${scratch} ${ARGN}
                  RESULT_VARIABLE failed)
  if(failed)
    message(FATAL_ERROR "These could not be downloaded: ${names}. docs/building.md says how to name your own copies.")
  endif()
  file(RENAME ${scratch}/${folder} ${destination})
  file(REMOVE_RECURSE ${scratch})
endfunction()

# Sets `result` to the release of the toolkit that CMake would find, or to 0. find_package would remember an old one.
function(fusescope_toolkit_release result)
  find_program(nvcc nvcc NO_CACHE HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT PATHS ENV CUDA_PATH /usr/local/cuda
               PATH_SUFFIXES bin)
  execute_process(COMMAND ${nvcc} --version OUTPUT_VARIABLE text ERROR_QUIET)
  set(${result} 0 PARENT_SCOPE)
  if(text MATCHES "release ([0-9.]+)")
    set(${result} ${CMAKE_MATCH_1} PARENT_SCOPE)
  endif()
endfunction()

# FindCUDAToolkit wants the libraries under their names without a version.
function(fusescope_link_unversioned folder)
  file(GLOB libraries ${folder}/*.so.*)
  foreach(library ${libraries})
    string(REGEX REPLACE "\\.so[0-9.]+$" .so link ${library})
    file(CREATE_LINK ${library} ${link} SYMBOLIC)
  endforeach()
endfunction()

option(FUSESCOPE_DOWNLOAD_CUDA "Download CUDA's headers even if there is a toolkit" OFF)
fusescope_toolkit_release(release)
if(FUSESCOPE_DOWNLOAD_CUDA OR release VERSION_LESS 12.8)
  set(CUDAToolkit_ROOT ${PROJECT_BINARY_DIR}/nvidia/cu13)
  fusescope_download(nvidia/cu13 ${CUDAToolkit_ROOT} ${toolkit_packages})
  fusescope_link_unversioned(${CUDAToolkit_ROOT}/lib)
endif()
find_package(CUDAToolkit 12.8 REQUIRED)

find_path(nccl_header nccl.h NO_CACHE HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NOT nccl_header)
  set(nccl ${PROJECT_BINARY_DIR}/nvidia/nccl)
  fusescope_download(nvidia/nccl ${nccl} nvidia-nccl-cu${CUDAToolkit_VERSION_MAJOR}==${nccl_version})
  fusescope_link_unversioned(${nccl}/lib)
  list(APPEND CMAKE_PREFIX_PATH ${nccl})
endif()

# Into the folder that run.sh uses, so that each finds the other's. A function, so that the search is forgotten.
function(fusescope_download_cudnn)
  include(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/find_cudnn.cmake)
  if(NOT CUDNN_FRONTEND_INCLUDE_DIR)
    fusescope_download(include ${downloads}/include nvidia-cudnn-frontend==${cudnn_frontend_version})
  endif()
  if(CUDNN_VERSION VERSION_LESS oldest)
    fusescope_download(nvidia ${downloads}/nvidia nvidia-cudnn-cu${CUDAToolkit_VERSION_MAJOR}==${cudnn_version})
  endif()
endfunction()
fusescope_download_cudnn()
