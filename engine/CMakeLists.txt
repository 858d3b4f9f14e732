file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(fusescope_engine STATIC ${sources})
target_include_directories(fusescope_engine PUBLIC ${PROJECT_SOURCE_DIR})
find_path(UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)  # its CMake target has had three names
target_include_directories(fusescope_engine SYSTEM PUBLIC ${UTFCPP_INCLUDE_DIR})
target_link_libraries(fusescope_engine PUBLIC fmt::fmt PRIVATE nlohmann_json::nlohmann_json)

# Text that is compiled at run time. In both lists, each file comes after those that it uses.
set(prelude base ptx elements vectors arithmetic reductions blocks atomics)
list(TRANSFORM prelude REPLACE ".+" ${PROJECT_SOURCE_DIR}/assets/prelude/\\0.cuh)
fusescope_embed(fusescope_engine prelude ${prelude})
set(steps loops map gather reduce scan scatter matmul seed compare)
list(TRANSFORM steps REPLACE ".+" ${CMAKE_CURRENT_SOURCE_DIR}/reference/step_\\0.h)
file(GLOB other_steps CONFIGURE_DEPENDS reference/step_*.h)
list(APPEND steps ${other_steps})
list(REMOVE_DUPLICATES steps)
fusescope_embed(fusescope_engine reference_headers
                ${CMAKE_CURRENT_SOURCE_DIR}/reference/numbers.h ${CMAKE_CURRENT_SOURCE_DIR}/reference/pointwise.h ${steps})
fusescope_embed(fusescope_engine reference_tiled_matmul ${CMAKE_CURRENT_SOURCE_DIR}/reference/tiled_matmul.cuh)
fusescope_embed(fusescope_engine pointwise_table ${CMAKE_CURRENT_SOURCE_DIR}/graph/pointwise_ops.def)

# Code that only some kernels need. assets/kernels/NAME.cuh becomes embedded::NAME_cuh.
file(GLOB kernel_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/assets/kernels/*.cuh)
foreach(file ${kernel_files})
  cmake_path(GET file STEM name)
  fusescope_embed(fusescope_engine ${name}_cuh ${file})
endforeach()

# Every check on the emulator spends its time in these loops, which are ten times slower in a debug build.
set_source_files_properties(${CMAKE_CURRENT_SOURCE_DIR}/reference/host_machine.cpp PROPERTIES COMPILE_OPTIONS -O2)

find_package(PkgConfig REQUIRED)
pkg_check_modules(MODEL_LIBRARIES REQUIRED IMPORTED_TARGET GLOBAL libzip libxxhash protobuf-lite)
target_link_libraries(fusescope_engine PRIVATE PkgConfig::MODEL_LIBRARIES fusescope_onnx_schema)

# ONNX's own library stops at the opset of its release, so only its schema is used.
find_program(PROTOC protoc REQUIRED)
find_path(ONNX_PROTO_DIR onnx.proto PATH_SUFFIXES onnx REQUIRED)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/onnx_schema)
set(later_fields ${CMAKE_CURRENT_SOURCE_DIR}/import/onnx/later_fields.proto)
file(MAKE_DIRECTORY ${generated})
add_custom_command(
  OUTPUT ${generated}/onnx.pb.cc ${generated}/onnx.pb.h ${generated}/later_fields.pb.cc ${generated}/later_fields.pb.h
  COMMAND ${PROTOC} --cpp_out=lite:${generated} -I${ONNX_PROTO_DIR} -I${CMAKE_CURRENT_SOURCE_DIR}/import/onnx
          onnx.proto later_fields.proto
  DEPENDS ${ONNX_PROTO_DIR}/onnx.proto ${later_fields})
add_library(fusescope_onnx_schema STATIC ${generated}/onnx.pb.cc ${generated}/later_fields.pb.cc)
target_include_directories(fusescope_onnx_schema SYSTEM PUBLIC ${generated})
target_link_libraries(fusescope_onnx_schema PUBLIC PkgConfig::MODEL_LIBRARIES)
target_compile_options(fusescope_onnx_schema PRIVATE -w -O0)
# The only source that includes protobuf. Its namespace `onnx` stays apart from ours.
set_source_files_properties(${CMAKE_CURRENT_SOURCE_DIR}/import/onnx/model.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

fusescope_unite_folders(fusescope_engine)

# The runtime, which links these, can be a part of a shared library.
set_target_properties(fusescope_engine fusescope_onnx_schema PROPERTIES POSITION_INDEPENDENT_CODE ON)
