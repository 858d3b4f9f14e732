# What `cmake --install` copies. The programs find each other in bin/ and their data in ../share/fusescope, so those
# folders are not configurable, and an installed prefix can be moved.

if(SKBUILD)
  # A wheel's prefix is the Python package. What other programs look for goes into the environment's share/.
  set(package .)
  set(share ${SKBUILD_DATA_DIR}/share)
else()
  set(package lib/fusescope/python/fusescope)
  set(share share)
endif()

set(man_page ${PROJECT_BINARY_DIR}/fusescope.1)
set(man_template ${PROJECT_SOURCE_DIR}/assets/fusescope.1.in)
add_custom_command(
  OUTPUT ${man_page}
  COMMAND ${CMAKE_COMMAND} -Dprogram=$<TARGET_FILE:fusescope> -Dversion=${PROJECT_VERSION} -Dtemplate=${man_template}
          -Doutput=${man_page} -P ${CMAKE_CURRENT_LIST_DIR}/write_man_page.cmake
  DEPENDS fusescope ${man_template} ${CMAKE_CURRENT_LIST_DIR}/write_man_page.cmake
  VERBATIM)
add_custom_target(man_page ALL DEPENDS ${man_page})
add_dependencies(programs man_page)

install(TARGETS fusescope fusescope-worker DESTINATION bin)
install(DIRECTORY assets/examples assets/sweeps DESTINATION share/fusescope)
install(FILES assets/train_step.py DESTINATION share/fusescope)

install(DIRECTORY app/python/fusescope/ DESTINATION ${package} PATTERN __pycache__ EXCLUDE)
if(TARGET fusescope_native)
  install(TARGETS fusescope_native DESTINATION ${package})
  if(NOT SKBUILD)
    # The entry point, and the package's link to bin/.
    install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/fusescope/python DESTINATION lib/fusescope
            REGEX "(\\.py|\\.so|/__pycache__)$" EXCLUDE)
  endif()
endif()

# Laid out as in the sources, so that the pages' links hold.
install(FILES README.md CHANGELOG.md LICENSE DESTINATION ${share}/doc/fusescope)
install(DIRECTORY docs DESTINATION ${share}/doc/fusescope PATTERN *.sh EXCLUDE)

# The other two programs are described on the same page.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/see_fusescope.1 CONTENT ".so man1/fusescope.1\n")
install(FILES ${man_page} DESTINATION ${share}/man/man1)
install(FILES ${PROJECT_BINARY_DIR}/see_fusescope.1 DESTINATION ${share}/man/man1 RENAME fusescope-worker.1)

install(FILES assets/completion/fusescope.bash DESTINATION ${share}/bash-completion/completions RENAME fusescope)
install(FILES assets/completion/fusescope.zsh DESTINATION ${share}/zsh/site-functions RENAME _fusescope)
install(FILES assets/completion/fusescope.fish DESTINATION ${share}/fish/vendor_completions.d)

if(FUSESCOPE_GUI)
  install(TARGETS fusescope-gui DESTINATION bin)
  install(FILES ${PROJECT_BINARY_DIR}/see_fusescope.1 DESTINATION ${share}/man/man1 RENAME fusescope-gui.1)
  install(FILES assets/fusescope.desktop DESTINATION ${share}/applications)
  install(FILES assets/fusescope.svg DESTINATION ${share}/icons/hicolor/scalable/apps)
endif()
