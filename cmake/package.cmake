# The Debian package that `cpack` makes of what install.cmake installs.

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/follow_debian_policy.cmake)

set(CPACK_PACKAGE_CONTACT "The Fusescope authors <fusescope@packages.invalid>" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "explorer of kernel fusion and memory reuse in PyTorch graphs")
set(CPACK_PACKAGE_DESCRIPTION "\
Fusescope opens a graph that PyTorch has dumped, and shows which ops share a
kernel and which tensors share memory. When a scheduling decision is changed,
it compiles the new kernels, checks them and times them.

Times need an NVIDIA GPU and the CUDA toolkit, here or on another machine.
Without them, kernels are run and checked on an emulator.")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, openssh-client, python3")

# dpkg-shlibdeps finds the libraries that are linked. CUDA's are not: the worker loads them if they are there.
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS g++)  # the emulator compiles each kernel
if(FUSESCOPE_GUI)
  # GLFW and EGL load their drivers as they start.
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", libgl1, libegl-mesa0, libgl1-mesa-dri"
                                             ", fonts-inter, fonts-jetbrains-mono, fonts-font-awesome")
endif()

include(CPack)
