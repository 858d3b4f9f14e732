if(NOT TARGET fusescope_native)
  return()
endif()

# Each module runs with the newest PyTorch, and with the oldest if $FUSESCOPE_OLDEST_PYTHON names one.
set(site PYTHONPATH=${PROJECT_BINARY_DIR}/lib/fusescope/python TORCHINDUCTOR_COMPILE_THREADS=1)
file(GLOB modules CONFIGURE_DEPENDS test_*.py)
foreach(file ${modules})
  cmake_path(GET file STEM module)
  foreach(version Newest Oldest)
    set(name Backend.${version}.${module})
    fusescope_pytorch_test(${name} ${module})
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT ${site} FUSESCOPE_TESTED_PYTORCH=${version}
                 TORCHINDUCTOR_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/inductor)
  endforeach()
endforeach()
