if(NOT TARGET fusescope_native)
  return()
endif()

# Inductor's C++ then compiles several times faster, and it does not probe the processor.
set(scalar_code ATEN_CPU_CAPABILITY=default TORCHINDUCTOR_VEC_ISA_OK=0)

# With the newest PyTorch, and with the oldest if $FUSESCOPE_OLDEST_PYTHON names one.
function(fusescope_backend_test name)
  foreach(version Newest Oldest)
    fusescope_pytorch_test(Backend.${version}.${name} "${ARGN}")
    set_property(TEST Backend.${version}.${name} APPEND PROPERTY ENVIRONMENT FUSESCOPE_TESTED_PYTORCH=${version}
                 PYTHONPATH=${PROJECT_BINARY_DIR}/lib/fusescope/python TORCHINDUCTOR_COMPILE_THREADS=1
                 TORCHINDUCTOR_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/inductor ${scalar_code})
  endforeach()
endfunction()

fusescope_backend_test(Training test_training)
fusescope_backend_test(Behaviour test_behaviour)
fusescope_backend_test(Options test_options test_trial)
fusescope_backend_test(Processes test_processes)
fusescope_backend_test(Steering test_steering.EachKind test_steering.Training test_steering.OnMockedCard)
fusescope_backend_test(OnGpu test_on_gpu test_steering.OnGpu)
