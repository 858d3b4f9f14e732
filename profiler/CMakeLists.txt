find_package(SQLite3 3.35 REQUIRED)  # for RETURNING
find_package(ZLIB REQUIRED)
find_package(Boost CONFIG REQUIRED COMPONENTS context)
find_path(XXHASH_INCLUDE_DIR xxhash.h REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(fusescope_support STATIC ${sources})
target_include_directories(fusescope_support PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(fusescope_support PUBLIC fusescope_engine Threads::Threads PRIVATE nlohmann_json::nlohmann_json)

# What the command line and the GUI link: no CUDA, so they start on any machine.
file(GLOB sources CONFIGURE_DEPENDS client/*.cpp diagnose/*.cpp measure/*.cpp results/*.cpp store/*.cpp tune/*.cpp
     protocol/*.cpp trace/*.cpp)
add_library(fusescope_profiler STATIC ${sources})
target_link_libraries(fusescope_profiler PUBLIC fusescope_support
                      PRIVATE Boost::headers SQLite::SQLite3 ZLIB::ZLIB nlohmann_json::nlohmann_json)

# What runs a Program. It can be linked into a shared library, as can all that it links.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS runtime/*.cpp)
list(FILTER sources EXCLUDE REGEX "/runtime/cuda/")
add_library(fusescope_runtime STATIC ${sources})
target_link_libraries(fusescope_runtime PUBLIC fusescope_support Boost::headers PRIVATE Boost::context ${CMAKE_DL_LIBS})
set_target_properties(fusescope_runtime fusescope_support PROPERTIES POSITION_INDEPENDENT_CODE ON)
fusescope_embed(fusescope_runtime emulator_kernel_runtime ${CMAKE_CURRENT_SOURCE_DIR}/runtime/emulator/kernel_runtime.h)
fusescope_embed(fusescope_runtime emulator_half_floats ${CMAKE_CURRENT_SOURCE_DIR}/runtime/emulator/half_floats.h)
fusescope_embed(fusescope_runtime emulator_shim ${CMAKE_CURRENT_SOURCE_DIR}/runtime/emulator/shim.cuh)

# What a worker adds to check and time it.
file(GLOB sources CONFIGURE_DEPENDS check/*.cpp data/*.cpp device/*.cpp emulator/*.cpp)
add_library(fusescope_devices STATIC ${sources})
target_link_libraries(fusescope_devices PUBLIC fusescope_profiler fusescope_runtime)

if(FUSESCOPE_CUDA)
  find_package(CUDAToolkit 12.8 QUIET)
endif()
if(FUSESCOPE_CUDA AND CUDAToolkit_FOUND AND TARGET CUDA::cupti AND TARGET CUDA::nvrtc AND TARGET CUDA::cublasLt)
  file(GLOB sources CONFIGURE_DEPENDS runtime/cuda/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/dnn_(frontend|library|plans)\\.cpp$")
  target_sources(fusescope_runtime PRIVATE ${sources})
  target_compile_definitions(fusescope_runtime PUBLIC FUSESCOPE_HAS_CUDA)
  target_include_directories(fusescope_runtime SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
  # Only the static runtime is linked. The other libraries are loaded on demand, so the worker starts without them.
  target_link_libraries(fusescope_runtime PUBLIC CUDA::cudart_static)

  file(GLOB sources CONFIGURE_DEPENDS cuda/*.cpp)
  target_sources(fusescope_devices PRIVATE ${sources})
  find_path(CUPTI_INCLUDE_DIR cupti.h REQUIRED
            HINTS ${CUDAToolkit_INCLUDE_DIRS} ${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include)
  target_include_directories(fusescope_devices SYSTEM PUBLIC ${CUPTI_INCLUDE_DIR})

  include(${PROJECT_SOURCE_DIR}/cmake/find_cudnn.cmake)
  if(CUDNN_FOUND)
    target_sources(fusescope_runtime PRIVATE runtime/cuda/dnn_library.cpp runtime/cuda/dnn_plans.cpp)
    target_compile_definitions(fusescope_runtime PUBLIC FUSESCOPE_HAS_CUDNN)
    target_include_directories(fusescope_runtime SYSTEM BEFORE PRIVATE ${CUDNN_INCLUDE_DIR})

    # A target of its own, so that nothing that changes elsewhere changes its command line. It only describes
    # graphs, so it is not worth optimising. A host may have another version of the frontend, so ours is hidden.
    add_library(fusescope_cudnn STATIC runtime/cuda/dnn_frontend.cpp)
    target_include_directories(fusescope_cudnn PRIVATE ${PROJECT_SOURCE_DIR})
    target_include_directories(fusescope_cudnn SYSTEM PRIVATE
                               ${CUDNN_FRONTEND_INCLUDE_DIR} ${CUDNN_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
    target_compile_options(fusescope_cudnn PRIVATE -O0 -g0 -U_FORTIFY_SOURCE -fno-sanitize=all)
    set_target_properties(fusescope_cudnn PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden
                                                     EXPORT_COMPILE_COMMANDS OFF)
    target_link_libraries(fusescope_runtime PRIVATE fusescope_cudnn)
    set(with_cudnn "cuDNN ${CUDNN_VERSION}")
  else()
    set(with_cudnn "no cuDNN (${CUDNN_WHY_MISSING}; run.sh installs it)")
  endif()

  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
  find_library(NCCL_LIBRARY nccl HINTS ${CUDAToolkit_LIBRARY_DIR})
  if(NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
    target_compile_definitions(fusescope_devices PUBLIC FUSESCOPE_HAS_NCCL)
    target_include_directories(fusescope_devices SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
    message(STATUS "Devices: the emulator, and CUDA ${CUDAToolkit_VERSION} with NCCL and ${with_cudnn}")
  else()
    message(STATUS "Devices: the emulator, and CUDA ${CUDAToolkit_VERSION} with one rank (NCCL was not found) and "
                   "${with_cudnn}")
  endif()

  # Where runtime/cuda/shared_library.cpp looks for this build's libraries. A wheel runs elsewhere, so it has none.
  set(folders "")
  foreach(library ${CUDA_nvrtc_LIBRARY} ${CUDA_cupti_LIBRARY} ${CUDA_cublasLt_LIBRARY} ${NCCL_LIBRARY} ${CUDNN_LIBRARY})
    cmake_path(GET library PARENT_PATH folder)
    list(APPEND folders ${folder})
  endforeach()
  list(REMOVE_DUPLICATES folders)
  list(JOIN folders ":" folders)
  if(SKBUILD)
    set(folders "")
  endif()
  # Embedded, not defined, so that every build compiles the runtime alike.
  file(CONFIGURE OUTPUT cuda_library_path.txt CONTENT "@folders@" @ONLY)
  fusescope_embed(fusescope_runtime cuda_library_path ${CMAKE_CURRENT_BINARY_DIR}/cuda_library_path.txt)
else()
  message(STATUS "Devices: the emulator alone (a GPU needs CUDA 12.8 or later with NVRTC, CUPTI and cuBLASLt)")
endif()

file(GLOB sources CONFIGURE_DEPENDS worker/*.cpp)
add_executable(fusescope-worker ${sources})
target_link_libraries(fusescope-worker PRIVATE fusescope_devices)

if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=")
  # These sanitizers track every frame, and a fiber that is given up never leaves its frames.
  set_source_files_properties(runtime/emulator/grid_runner.cpp emulator/kernel_checks.cpp
                              PROPERTIES COMPILE_OPTIONS -fno-sanitize=address,thread)
endif()

foreach(target fusescope_support fusescope_profiler fusescope_runtime fusescope_devices fusescope-worker)
  fusescope_unite_folders(${target})
endforeach()
