fusescope_tests(test_gui . fusescope_workbench)
add_dependencies(test_gui fusescope-gui fusescope-worker)
