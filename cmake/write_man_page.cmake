# cmake -Dprogram=FILE -Dversion=N -Dtemplate=FILE -Doutput=FILE -P write_man_page.cmake
# The options and commands come from the program's parser, so they cannot differ from what it accepts.
cmake_minimum_required(VERSION 3.22)

execute_process(COMMAND ${program} man-sections OUTPUT_VARIABLE sections OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
string(TIMESTAMP date %Y-%m-%d UTC)
configure_file(${template} ${output} @ONLY)
file(TOUCH ${output})
