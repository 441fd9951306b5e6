#!/usr/bin/env bash
# check.sh BUILD: tries each way to install, outside the checkout. Run it as `make test-install`.
# The git route installs the last commit.
set -euo pipefail
cd "$(dirname "$0")/../.."
build=$1 root=$PWD make=${MAKE:-make}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp tests/fixtures/samples/implicit_sync.cctrace "$scratch/trace.cctrace"
cp tests/fixtures/nsight/implicit_sync.[!f]* "$scratch/trace.sqlite"
tar -C "$scratch" -caf "$scratch/trace.tar.zst" trace.cctrace
(cd "$scratch" && python3 -m zipfile -c trace.zip trace.sqlite && python3 -m tarfile -c trace.tar.xz trace.cctrace)

fail() {
    echo "FAIL  $*" >&2
    exit 1
}

check_tree() {
    local title=$1 tree=$2 ccshim=(env -i -C "$scratch" PATH="$2/bin:/usr/bin:/bin" ccshim)
    for trace in trace.cctrace trace.sqlite trace.tar.zst trace.tar.xz trace.zip; do
        "${ccshim[@]}" report $trace --html page.html 2>/dev/null | grep "cudaFree holds the host" >/dev/null ||
            fail "$title: no report on $trace"
    done
    [ "$("${ccshim[@]}" shim-path)" = "$tree/lib/libccshim.so" ] || fail "$title: wrong path for the shim"
    [ "$("${ccshim[@]}" run -- printenv CUDA_INJECTION64_PATH 2>/dev/null)" = "$tree/lib/libccshim.so" ] ||
        fail "$title: the shim did not load"
    "${ccshim[@]}" doctor 2>&1 | grep -E '^(ok|note) +counters' | grep -Ev 'libexec|crashed' >/dev/null ||
        fail "$title: ccshim-counters did not run"
    [ "$(CCSHIM_SANITIZER=/dev/null "$tree/bin/ccshim" run --data -- printenv CUDA_INJECTION64_PATH 2>/dev/null)" = \
        "$tree/lib/libccshim-data.so" ] || fail "$title: no library for data runs"
    for file in man/man1/ccshim.1 bash-completion/completions/ccshim zsh/site-functions/_ccshim doc/ccshim/LICENSE; do
        [ -s "$tree/share/$file" ] || fail "$title: no $file"
    done
    echo "ok    $title"
}

check_bundle() {
    local others
    others=$(ldd "$2/bin/ccshim" "$2"/lib/libccshim*.so "$2/libexec/ccshim-counters" | grep '=>' |
        grep -Ev "$2/|lib(c|m|dl|pthread)\.so" || true)
    [ -z "$others" ] || fail "$1 needs $others"
    [ -s "$2/share/doc/ccshim/licences/libcjson1" ] || fail "$1: no licences"
    check_tree "$@"
}

# With nothing on PATH, as in a notebook's kernel.
check_package() {
    env -i -C "$scratch" "$2" -B - <<'END' || fail "$1: the Python package does not work"
import ccshim, importlib.resources
assert (importlib.resources.files(ccshim) / "py.typed").is_file()
assert ccshim.report("trace.cctrace").findings[0]["detail"] == "cudaFree"
try:
    with ccshim.record("new.cctrace"):
        pass
except ccshim.Error as error:
    assert "wheel" not in str(error), error  # without a GPU, it is the library that refuses
END
    echo "ok    $1, from Python"
}

check_pip() {
    python3 -m venv --clear "$scratch/venv"
    env -u MAKEFLAGS -C "$scratch" venv/bin/pip install --quiet --disable-pip-version-check "$2"
    check_bundle "$1" "$scratch/venv"
    check_package "$1" "$scratch/venv/bin/python"
    "$scratch/venv/bin/pip" uninstall --quiet --yes ccshim
    [ -z "$(find "$scratch/venv" -type f -path '*ccshim*')" ] || fail "$1: uninstalling left files"
}

"$make" install BUILD="$build" DESTDIR="$scratch/staged" PREFIX=/opt/tools
mv "$scratch/staged/opt/tools" "$scratch/moved"
check_tree "make install, moved" "$scratch/moved"
"$make" uninstall BUILD="$build" PREFIX="$scratch/moved"
[ -z "$(find "$scratch/moved" -type f)" ] || fail "make uninstall left files"

if [ -n "${SYSROOT:-}" ] || command -v micromamba >/dev/null; then
    "$make" dist BUILD="$build" >/dev/null
    tar -C "$scratch" -xzf "$build"/dist/*.tar.gz
    tree=$(echo "$scratch"/ccshim-*)
    check_bundle "the tarball" "$tree"
    old=${SYSROOT:-$(echo "$build"/sysroot/*/sysroot)}/lib64
    LD_BIND_NOW=1 LD_PRELOAD=$tree/lib/libccshim.so "$(echo "$old"/ld-linux*.so.?)" --library-path "$old" "$tree/bin/ccshim" \
        report "$scratch/trace.sqlite" 2>&1 | grep -E "cudaFree holds the host" >/dev/null || fail "glibc 2.28 cannot run it"
    echo "ok    the tarball, under glibc 2.28"
    check_pip "the wheel" "$(realpath "$build"/dist/*.whl)"
else
    echo "Skipped the tarball and the wheel: no micromamba, and SYSROOT is not set."
fi

if git rev-parse HEAD >/dev/null 2>&1; then
    check_pip "pip, from git" "git+file://$root"
else
    echo "Skipped pip from git: this is no git checkout."
fi

if command -v aarch64-linux-gnu-gcc >/dev/null; then
    "$make" objects BUILD="$build/aarch64" CC=aarch64-linux-gnu-gcc CPPFLAGS="-idirafter /usr/include" WERROR=1
    echo "ok    the source compiles for aarch64"
else
    echo "Skipped aarch64: no cross compiler."
fi
