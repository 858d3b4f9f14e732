foreach(part graph import lower schedule memory codegen reference)
  fusescope_tests(test_${part} ${part} fusescope_engine)
endforeach()
