#!/usr/bin/env bash
# The one step of action.yml. It keeps to what macOS's bash 3 and Git's bash on Windows have.
set -euo pipefail

fail() {
    # A line break would let an input write a workflow command of its own.
    local message=${1//%/%25}
    message=${message//$'\r'/%0D}
    echo "::error title=swrast::${message//$'\n'/%0A}"
    exit 1
}

# Paths as this shell's tools take them, and as the runner and native programs do.
own_path() { if [[ $RUNNER_OS == Windows ]]; then cygpath --unix "$1"; else echo "$1"; fi; }
native_path() { if [[ $RUNNER_OS == Windows ]]; then cygpath --windows "$1"; else echo "$1"; fi; }
as_root() { if [[ $EUID == 0 ]]; then "$@"; else sudo "$@"; fi; }
sha256() { if [[ $RUNNER_OS == macOS ]]; then shasum -a 256; else sha256sum; fi | cut -d ' ' -f 1; }

case $RUNNER_OS/$RUNNER_ARCH in
    Linux/X64) ending=x86_64-linux.tar.gz ;;
    Linux/ARM64) ending=aarch64-linux.tar.gz ;;
    Windows/X64) ending=x86_64-windows.zip ;;
    macOS/X64) ending=x86_64-macos.tar.gz ;;
    macOS/ARM64) ending=aarch64-macos.tar.gz ;;
    *) fail "there is no package for $RUNNER_OS on $RUNNER_ARCH" ;;
esac

# The inputs.
conformance=
if [[ $INPUT_CONFORMANCE_VERSION =~ ^[[:space:]]*(([0-9]+\.){3}[0-9]+)[[:space:]]*$ ]]; then
    conformance=${BASH_REMATCH[1]}
elif [[ -n $INPUT_CONFORMANCE_VERSION ]]; then
    fail "conformance-version is '$INPUT_CONFORMANCE_VERSION', and has to be four numbers such as 1.4.0.0"
fi
own_version=$(sed -n 's/^version = "\(.*\)".*/\1/p' "$(own_path "$GITHUB_ACTION_PATH")/Cargo.toml")
asked=$(tr '[:upper:]' '[:lower:]' <<< "${INPUT_VERSION:-$own_version}")
releases=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases
if [[ $asked =~ ^[[:space:]]*latest[[:space:]]*$ ]]; then
    version='' release=$releases/latest/download
elif [[ $asked =~ ^[[:space:]]*v?([0-9]+\.[0-9]+\.[0-9]+[-.0-9a-z]*)[[:space:]]*$ ]]; then
    version=${BASH_REMATCH[1]} release=$releases/download/v${BASH_REMATCH[1]}
else
    fail "version is '$INPUT_VERSION', and has to be 'latest' or three numbers such as $own_version"
fi

# The package, which is unpacked only if it has its checksum.
folder=$(mktemp -d "$(own_path "$RUNNER_TEMP")/swrast.XXXXXX")
fetch() {
    if [[ -n $INPUT_PACKAGES ]]; then
        cp -- "$(own_path "$INPUT_PACKAGES")/$1" "$folder/$1" || fail "the folder '$INPUT_PACKAGES' has no $1"
    else
        curl --fail --silent --show-error --location --retry 3 --output "$folder/$1" "$release/$1" ||
            fail "cannot download $release/$1"
    fi
}
fetch SHA256SUMS
archive=
while read -r sum name || [[ -n $name ]]; do
    name=${name#\*} name=${name%$'\r'}
    if [[ $name == swrast-${version:-*}-"$ending" && $name != */* ]]; then archive=$name expected=$sum; fi
done < "$folder/SHA256SUMS"
[[ -n $archive ]] || fail "SHA256SUMS lists no swrast-${version:-VERSION}-$ending"
fetch "$archive"
[[ $(sha256 < "$folder/$archive") == "$expected" ]] || fail "$archive does not have the checksum that SHA256SUMS gives"
if [[ $RUNNER_OS == Windows ]]; then
    unzip -q "$folder/$archive" -d "$folder"
    programs=$folder/${archive%.zip}
    manifest=$(native_path "$programs/swrast_icd.json")
else
    tar -xzf "$folder/$archive" -C "$folder"
    programs=$folder/${archive%.tar.gz}/bin
    manifest=$folder/${archive%.tar.gz}/share/vulkan/icd.d/swrast_icd.json
fi

# The loader.
case $RUNNER_OS in
    Linux)
        if [[ $(PATH=$PATH:/sbin:/usr/sbin ldconfig -p) == *libvulkan.so.1* ]]; then
            :
        elif command -v apt-get > /dev/null; then
            as_root apt-get -qq -o DPkg::Lock::Timeout=600 update
            as_root apt-get -qq -o DPkg::Lock::Timeout=600 install --yes --no-install-recommends libvulkan1
        elif command -v dnf > /dev/null; then
            as_root dnf install --assumeyes --quiet vulkan-loader
        fi
        ;;
    macOS)
        echo "::warning title=swrast::The packages for macOS are untested."
        brew list vulkan-loader &> /dev/null || brew install --quiet vulkan-loader
        ;;
    Windows)
        if ! where.exe vulkan-1.dll &> /dev/null; then
            vcpkg install vulkan-loader:x64-windows --x-install-root="$(native_path "$folder/vcpkg")"
            cp "$folder/vcpkg/x64-windows/bin/vulkan-1.dll" "$programs"
        fi
        # In an elevated process, as on GitHub's own runners, the loader ignores the variables below.
        if net.exe session &> /dev/null; then "$programs/swrast" register; fi
        ;;
esac

SWRAST_CONFORMANCE_VERSION=$conformance "$programs/swrast" doctor || fail "the driver does not work on this runner"

native_path "$programs" >> "$GITHUB_PATH"
echo "manifest=$manifest" >> "$GITHUB_OUTPUT"
{
    echo "VK_DRIVER_FILES=$manifest"
    echo "VK_ICD_FILENAMES=$manifest"
    if [[ -n $conformance ]]; then echo "SWRAST_CONFORMANCE_VERSION=$conformance"; fi
} >> "$GITHUB_ENV"
