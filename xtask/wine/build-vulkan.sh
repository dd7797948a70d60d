#!/bin/sh
# Builds Khronos's loader and vkcube for Windows, into the current folder. For the tests only.
# usage: build-vulkan.sh LOADER-SOURCE TOOLS-SOURCE
set -eu
loader=$1 tools=$2
flags="-w -s -static -DVK_USE_PLATFORM_WIN32_KHR -DWIN32_LEAN_AND_MEAN -I. -I$loader/vulkan-headers/include"

# Debian's source leaves out the generated files.
mkdir -p "$loader/loader/generated"
python3 "$loader/scripts/generate_source.py" "$loader/vulkan-headers/registry" >/dev/null
# Wine calls every process elevated, and the loader would then ignore VK_DRIVER_FILES. This option makes it treat them
# as it does an ordinary user's.
ordinary_user=-DLOADER_USE_UNSAFE_FILE_SEARCH
sources=$(for name in allocation cJSON debug_utils dirent_on_windows extension_manual gpa_helper loader \
    loader_environment loader_json loader_windows log settings terminator trampoline unknown_function_handling wsi; do
    echo "$loader/loader/$name.c"
done)
x86_64-w64-mingw32-gcc $flags $ordinary_user -DVK_ENABLE_BETA_EXTENSIONS -I"$loader/loader" -I"$loader/loader/generated" \
    -shared -o vulkan-1.dll $sources "$loader/loader/vulkan-1.def" -lcfgmgr32 -Wl,--out-implib,libvulkan-1.a

for stage in vert frag; do
    glslangValidator --quiet -V -x -o "cube.$stage.inc" "$tools/cube/cube.$stage"
done
x86_64-w64-mingw32-gcc $flags -mwindows -o vkcube.exe "$tools/cube/cube.c" libvulkan-1.a
