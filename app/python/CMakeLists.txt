# The Python package, laid out in the build folder as it is when installed. PYTHONPATH can name its parent.
set(site ${PROJECT_BINARY_DIR}/lib/fusescope/python)
set(package ${site}/fusescope)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
add_library(fusescope_native MODULE ${sources})
target_link_libraries(fusescope_native PRIVATE fusescope_core fusescope_runtime nlohmann_json::nlohmann_json)
target_compile_definitions(fusescope_native PRIVATE FUSESCOPE_VERSION="${PROJECT_VERSION}")
# PyTorch has its own copies of the CUDA runtime and of other libraries, so only the C API is visible.
target_link_options(fusescope_native PRIVATE LINKER:--no-undefined LINKER:--gc-sections
                    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
set_target_properties(fusescope_native PROPERTIES OUTPUT_NAME fusescope LIBRARY_OUTPUT_DIRECTORY ${package})
set_target_properties(fusescope_core fusescope_export fusescope_layout fusescope_profiler
                      PROPERTIES POSITION_INDEPENDENT_CODE ON)
add_dependencies(fusescope_native fusescope-worker)
fusescope_unite_folders(fusescope_native)

file(GLOB stale ${package}/*.py)
file(REMOVE ${stale} ${package}/bin)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/fusescope fusescope/*.py)
foreach(module ${modules})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/fusescope/${module} ${package}/${module} SYMBOLIC)
endforeach()
file(CREATE_LINK ../../../../bin ${package}/bin SYMBOLIC)

# This is how torch.compile finds the back end by its name.
set(about ${site}/fusescope.dist-info)
file(CONFIGURE OUTPUT ${about}/METADATA CONTENT "Metadata-Version: 2.1\nName: fusescope\nVersion: ${PROJECT_VERSION}\n")
file(CONFIGURE OUTPUT ${about}/entry_points.txt
     CONTENT "[torch_dynamo_backends]\nfusescope = fusescope.backend:compile_graph\n")
