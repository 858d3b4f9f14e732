# Finds cuDNN and the headers of its C++ frontend: where assets/setup.sh puts them, in the toolkit, or in the system.
# $CUDNN_ROOT and $CUDNN_FRONTEND_ROOT may name other folders, each with an include/.
# Sets CUDNN_FOUND, and with it CUDNN_VERSION and the paths, or else CUDNN_WHY_MISSING.

set(downloads ${PROJECT_SOURCE_DIR}/build-cudnn)
set(oldest 9.19)

# Not cached, so that one that is installed later replaces one that is too old.
find_path(CUDNN_INCLUDE_DIR cudnn_version.h NO_CACHE
          HINTS $ENV{CUDNN_ROOT} ${downloads}/nvidia/cudnn ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
find_path(CUDNN_FRONTEND_INCLUDE_DIR cudnn_frontend.h NO_CACHE
          HINTS $ENV{CUDNN_FRONTEND_ROOT} ${downloads} PATH_SUFFIXES include)

set(CUDNN_VERSION 0)
if(CUDNN_INCLUDE_DIR)
  file(STRINGS ${CUDNN_INCLUDE_DIR}/cudnn_version.h defines REGEX "^#define CUDNN_(MAJOR|MINOR) ")
  string(REGEX MATCHALL "[0-9]+" numbers "${defines}")
  list(JOIN numbers . CUDNN_VERSION)
endif()

set(CUDNN_FOUND FALSE)
if(CUDNN_VERSION VERSION_LESS oldest)
  set(CUDNN_WHY_MISSING "${oldest} or later was not found")
elseif(NOT CUDNN_FRONTEND_INCLUDE_DIR)
  set(CUDNN_WHY_MISSING "its frontend was not found")
else()
  set(CUDNN_FOUND TRUE)
  # It is loaded on demand, so the build needs only its folder, and can do without.
  find_library(CUDNN_LIBRARY libcudnn.so.9 NO_CACHE HINTS ${CUDNN_INCLUDE_DIR}/../lib ${CUDAToolkit_LIBRARY_DIR})
  if(NOT CUDNN_LIBRARY)
    unset(CUDNN_LIBRARY)
  endif()
endif()
