# cmake -Droot=FOLDER -P check_includes.cmake
# Fails, with the file and the line, for each #include that crosses the layers of docs/architecture.md,
# and for each cycle of folders that include one another.
cmake_minimum_required(VERSION 3.22)

set(cuda "cuda|cupti|cublas|cudnn|nvrtc|nvperf|nvml|nvtx|nccl")
set(graphics "imgui|GL/|GLES|GLFW/|EGL/")

# Whether the end of `text` is inside a raw string, where an #include is a part of generated code.
function(ends_in_raw_string text result)
  set(${result} FALSE PARENT_SCOPE)
  while(text MATCHES "[^A-Za-z0-9_]R\"([A-Za-z_]*)\\((.*)")
    string(FIND "${CMAKE_MATCH_2}" ")${CMAKE_MATCH_1}\"" end)
    if(end EQUAL -1)
      set(${result} TRUE PARENT_SCOPE)
      return()
    endif()
    string(SUBSTRING "${CMAKE_MATCH_2}" ${end} -1 text)
  endwhile()
endfunction()

# Reports each line of `source` that includes one of `headers`.
function(report_includes source headers rule)
  file(READ ${root}/${source} rest)
  string(PREPEND rest "\n")
  set(before "")
  while(rest MATCHES "\n[ \t]*#[ \t]*include[ \t]*([<\"](${headers})[^>\"\n]*[>\"])")
    set(header ${CMAKE_MATCH_1})
    string(FIND "${rest}" "${CMAKE_MATCH_0}" start)
    math(EXPR start "${start} + 1")
    string(SUBSTRING "${rest}" 0 ${start} passed)
    string(SUBSTRING "${rest}" ${start} -1 rest)
    string(APPEND before "${passed}")
    ends_in_raw_string("${before}" generated)
    if(NOT generated)
      string(REGEX REPLACE "[^\n]+" "" newlines "${before}")
      string(LENGTH "${newlines}" line)
      message(NOTICE "${root}/${source}:${line}: error: includes ${header}, but ${rule}")
      set_property(GLOBAL PROPERTY layers_crossed TRUE)
    endif()
  endwhile()
endfunction()

# forbid(HEADERS IN FOLDER... [EXCEPT FOLDER...] BECAUSE RULE), where HEADERS matches the start of a header's name.
function(forbid headers)
  cmake_parse_arguments(PARSE_ARGV 1 "" "" BECAUSE "IN;EXCEPT")
  foreach(folder ${_IN})
    file(GLOB_RECURSE sources RELATIVE ${root} ${root}/${folder}/*.h ${root}/${folder}/*.cpp)
    foreach(exception ${_EXCEPT})
      list(FILTER sources EXCLUDE REGEX "^${exception}/")
    endforeach()
    foreach(source ${sources})
      report_includes(${source} "${headers}" "${_BECAUSE}")
    endforeach()
  endforeach()
endfunction()

# Names one source for each step of the cycle, whose folders are the arguments, the first of them again at the end.
function(report_cycle folder)
  list(JOIN ARGV " -> " cycle)
  foreach(used ${ARGN})
    report_includes(${source_from_${folder}_to_${used}} "${used}/[^/\"]*\\." "folders must not form a cycle: ${cycle}")
    set(folder ${used})
  endforeach()
endfunction()

# Searches depth first from `folder`, which the folders that follow it have led to.
function(search_cycles folder)
  get_property(searched GLOBAL PROPERTY searched_folders)
  list(FIND ARGN ${folder} start)
  if(NOT start EQUAL -1)
    list(SUBLIST ARGN ${start} -1 cycle)
    report_cycle(${cycle} ${folder})
  elseif(NOT folder IN_LIST searched)
    set_property(GLOBAL APPEND PROPERTY searched_folders ${folder})
    foreach(used ${used_by_${folder}})
      search_cycles(${used} ${ARGN} ${folder})
    endforeach()
  endif()
endfunction()

# No folder under the arguments may include one that leads back to it. A folder and its subfolder count as two.
function(forbid_cycles)
  foreach(top ${ARGN})
    file(GLOB_RECURSE sources RELATIVE ${root} ${root}/${top}/*.h ${root}/${top}/*.cpp)
    foreach(source ${sources})
      cmake_path(GET source PARENT_PATH folder)
      list(APPEND folders ${folder})
      file(READ ${root}/${source} text)
      string(REGEX MATCHALL "\n[ \t]*#[ \t]*include[ \t]*\"[A-Za-z0-9_/]+/" includes "\n${text}")
      list(TRANSFORM includes REPLACE "[^\"]*\"(.*)/" "\\1")
      foreach(used ${includes})
        if(NOT used STREQUAL folder AND NOT used IN_LIST used_by_${folder})
          list(APPEND used_by_${folder} ${used})
          set(source_from_${folder}_to_${used} ${source})
        endif()
      endforeach()
    endforeach()
  endforeach()
  foreach(folder ${folders})
    search_cycles(${folder})
  endforeach()
endfunction()

# Only direct includes are read. That is enough, as no folder may include one that is allowed more than itself.
forbid("profiler/|app/" IN engine BECAUSE "engine uses neither profiler nor app")
forbid("app/" IN profiler BECAUSE "profiler does not use app")
forbid("app/cli/" IN app EXCEPT app/cli BECAUSE "nothing uses the command line")
forbid("app/gui/|${graphics}" IN engine profiler app EXCEPT app/gui
       BECAUSE "only app/gui uses the GUI, ImGui and OpenGL")
forbid("profiler/cuda/|profiler/runtime/cuda/|profiler/worker/|${cuda}" IN engine profiler app
       EXCEPT profiler/cuda profiler/runtime profiler/worker
       BECAUSE "only profiler/cuda, profiler/runtime and profiler/worker, which are inside the worker, use CUDA")
forbid("profiler/(check|client|cuda|data|device|emulator|measure|store|protocol|worker)/" IN profiler/runtime
       BECAUSE "the runtime works without the worker and its client")
forbid("sqlite3" IN engine profiler app EXCEPT profiler/store BECAUSE "only profiler/store uses SQLite")
forbid("tests/|[^>\"\n]*\\.\\./" IN engine profiler app
       BECAUSE "a header is named from the top of the sources, and is not a test's")
forbid_cycles(engine profiler app)

get_property(crossed GLOBAL PROPERTY layers_crossed)
if(crossed)
  message(FATAL_ERROR "The includes above cross the layers of docs/architecture.md.")
endif()
