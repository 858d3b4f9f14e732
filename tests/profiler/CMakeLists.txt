foreach(part measure store)
  fusescope_tests(test_${part} ${part} fusescope_profiler)
endforeach()

foreach(part check corpus diagnose emulator kernels property tune client)
  fusescope_tests(test_${part} ${part} fusescope_devices)
  if(TARGET test_${part})
    add_dependencies(test_${part} fusescope-worker)
  endif()
endforeach()
add_dependencies(test_client fusescope)

fusescope_tests(test_runtime runtime fusescope_runtime)
