# Keeps the layers of docs/architecture.md apart.

# Runs check_includes.cmake before `target` is compiled, whenever a source has changed.
function(fusescope_check_includes_before target)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/check_includes.cmake)
  set(stamp ${PROJECT_BINARY_DIR}/layers.checked)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS engine/*.h engine/*.cpp profiler/*.h profiler/*.cpp app/*.h app/*.cpp)
  add_custom_command(
    OUTPUT ${stamp}
    COMMAND ${CMAKE_COMMAND} -Droot=${PROJECT_SOURCE_DIR} -P ${script}
    COMMAND ${CMAKE_COMMAND} -E touch ${stamp}
    DEPENDS ${script} ${sources}
    COMMENT "Checking the layers"
    VERBATIM)
  add_custom_target(layers DEPENDS ${stamp})
  add_dependencies(${target} layers)
endfunction()

# Sets `result` to "FILE:LINE", the first place where the CMakeLists.txt of `target` links `library` by name.
function(fusescope_place_of_link target library result)
  get_target_property(folder ${target} SOURCE_DIR)
  file(READ ${folder}/CMakeLists.txt text)
  string(FIND "${text}" "target_link_libraries(${target}" start)
  if(start EQUAL -1)
    set(start 0)
  endif()
  string(SUBSTRING "${text}" ${start} -1 rest)
  string(FIND "${rest}" "${library}" offset)
  if(offset GREATER 0)  # else a variable names it
    math(EXPR start "${start} + ${offset}")
  endif()
  string(SUBSTRING "${text}" 0 ${start} before)
  string(REGEX REPLACE "[^\n]+" "" newlines "\n${before}")
  string(LENGTH "${newlines}" line)
  set(${result} ${folder}/CMakeLists.txt:${line} PARENT_SCOPE)
endfunction()

# Fails if `program` links, directly or not, a library whose name in lower case matches `pattern`.
function(fusescope_forbid_links program pattern)
  set(waiting ${program})
  set(seen ${program})
  while(waiting)
    list(POP_FRONT waiting target)
    get_property(own TARGET ${target} PROPERTY LINK_LIBRARIES)
    get_property(passed_on TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES)
    foreach(library ${own} ${passed_on})
      string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" library ${library})
      if(library IN_LIST seen)
        continue()
      endif()
      list(APPEND seen ${library})
      string(REGEX REPLACE "^(.*/)?(lib|-l)" "" name ${library})
      string(TOLOWER "${name}" name)
      if(name MATCHES "${pattern}")
        fusescope_place_of_link(${target} ${library} place)
        message(NOTICE "${place}: error: ${target} links ${library}, which ${program} must start without")
        message(SEND_ERROR "The link above crosses the layers of docs/architecture.md.")
      elseif(TARGET ${library})
        list(APPEND waiting ${library})
      endif()
    endforeach()
  endwhile()
endfunction()

set(FUSESCOPE_CUDA_LIBRARIES "^(cuda|cupti|cublas|cudnn|nvrtc|nvperf|nvidia|nccl)")
set(FUSESCOPE_GRAPHICS_LIBRARIES "^(opengl|e?glx?($|\\.)|glfw|(pkgconfig::)?imgui)")
