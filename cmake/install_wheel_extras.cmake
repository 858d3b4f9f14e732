# What a wheel carries because it cannot depend on the distribution's packages.

if(FUSESCOPE_GUI)
  foreach(name Inter-Regular.otf Inter-SemiBold.otf JetBrainsMono-Regular.ttf fontawesome-webfont.ttf)
    file(GLOB font /usr/share/fonts/*/*/${name})
    install(FILES ${font} DESTINATION share/fusescope/fonts)
  endforeach()
endif()

# The licences of the fonts, of what is compiled in, and of the libraries that auditwheel adds ask that their notices
# go along.
file(GLOB notices RELATIVE /usr/share/doc /usr/share/doc/*/copyright)
list(FILTER notices INCLUDE REGEX "^(fonts-(inter|jetbrains-mono|font-awesome)|nlohmann-json3-dev|libssl[0-9][^/]*|\
libbrotli1|libbz2-1.0|libpng16[^/]*|lib(boost-context|cereal|cli11|dtl|fmt|fontconfig|freetype|glfw3|imgui|\
onnx|protobuf|sqlite3|stb|utfcpp|xxhash|zip)-dev)/")
foreach(notice ${notices})
  cmake_path(GET notice PARENT_PATH package)
  file(REAL_PATH /usr/share/doc/${notice} file)
  install(FILES ${file} DESTINATION ${SKBUILD_METADATA_DIR}/licenses RENAME copyright.${package})
endforeach()
