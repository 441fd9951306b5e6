#!/usr/bin/env bash
# dist.sh BUILD: writes a tarball and a wheel for glibc 2.28 into BUILD/dist. Run it as `make dist`.
set -euo pipefail
build=$(realpath "$1")
cd "$(dirname "$0")/.."
glibc=2.28 machine=$(uname -m)
name=ccshim-$(sed -n 's/.*CCSHIM_VERSION "\(.*\)"/\1/p' include/ccshim/version.h)-linux-$machine
tree=$build/dist/$name

if [ -z "${SYSROOT:-}" ]; then
    SYSROOT=$build/sysroot/$machine-conda-linux-gnu/sysroot
    if [ ! -d "$SYSROOT" ] && ! command -v micromamba >/dev/null; then
        echo "make dist needs glibc $glibc to link with. Install micromamba, or set SYSROOT to one." >&2
        exit 1
    fi
    [ -d "$SYSROOT" ] || micromamba create -qy -p "$build/sysroot" -c conda-forge "sysroot_linux-${machine/x86_/}=$glibc"
fi

rm -rf "$build/dist"
SYSROOT=$SYSROOT scripts/bundle.sh "$build/bundle" "$tree"

newest=$(find "$tree/bin" "$tree/lib" "$tree/libexec" -type f -exec objdump -p {} + | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -n 1)
if [ "$(printf '%s\n' "$newest" "GLIBC_$glibc" | sort -V | tail -n 1)" != "GLIBC_$glibc" ]; then
    echo "The build needs $newest, which glibc $glibc lacks." >&2
    exit 1
fi

tar -C "$build/dist" --owner=0 --group=0 --numeric-owner -czf "$tree.tar.gz" "$name"
CCSHIM_TREE=$tree CCSHIM_PLATFORM=manylinux_${glibc/./_}_$machine \
    "$build/tools/bin/pip" wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$build/dist" .
rm -r "$tree"
ls "$build"/dist/*
