#!/usr/bin/env bash
# Makes sure that what a job needs is installed: packages.sh build|install|test|lint|ci
# Installs what is missing where apt-get runs without a password, and otherwise names it.
set -euo pipefail

# package:what proves that it is there, a header, a path or a command
needs=(gcc:"${CC:-cc}" make:make libc6-dev:stdio.h uthash-dev:uthash.h libcjson-dev:cjson/cJSON.h libzstd-dev:zstd.h
    zlib1g-dev:zlib.h libsqlite3-dev:sqlite3.h libdw-dev:elfutils/libdwfl.h libiberty-dev:libiberty/demangle.h
    libarchive-dev:archive.h)
case ${1:-} in
build) ;;
install) needs+=(scdoc:scdoc) ;;
test) needs+=(libcmocka-dev:cmocka.h python3:python3 zstd:zstd) ;;
lint) needs+=(clang:clang clang-tidy:clang-tidy shellcheck:shellcheck python3:python3 python3-venv:ensurepip.py
    libcmocka-dev:cmocka.h eslint:eslint node-js-yaml:/usr/share/nodejs/js-yaml node-typescript:tsc) ;;
ci) needs+=(clang:clang libclang-rt-dev:libclang_rt.fuzzer openmpi-bin:mpirun scdoc:scdoc zsh:zsh git:git
    munge:/usr/sbin/munged slurmctld:/usr/sbin/slurmctld slurmd:/usr/sbin/slurmd slurm-client:srun
    chromium:chromium chromium-driver:chromedriver python3-selenium:/usr/lib/python3/dist-packages/selenium
    gcc-aarch64-linux-gnu:aarch64-linux-gnu-gcc libc6-dev-arm64-cross:/usr/aarch64-linux-gnu/include
    python3:python3 python3-venv:ensurepip.py) ;;
*)
    echo "usage: $0 build|install|test|lint|ci" >&2
    exit 2
    ;;
esac

is_present() {
    case $1 in
    /*) [ -e "$1" ] ;;
    *.h) echo "#include <$1>" | ${CC:-cc} -E -x c - >/dev/null 2>&1 ;;
    libclang_rt.*) compgen -G "$(clang -print-resource-dir 2>/dev/null)/lib/*/$1*" >/dev/null ;;
    *.py) python3 -c "import ${1%.py}" 2>/dev/null ;;
    *) command -v "${1%% *}" >/dev/null ;;
    esac
}

missing=()
for need in "${needs[@]}"; do
    is_present "${need#*:}" || missing+=("${need%%:*}")
done
[ ${#missing[@]} -gt 0 ] || exit 0

as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo -n)
if command -v apt-get >/dev/null && "${as_root[@]}" true 2>/dev/null; then
    echo "Installing ${missing[*]}" >&2
    "${as_root[@]}" apt-get update -qq >&2 || true
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "${missing[@]}" >&2 && exit 0
fi
echo "Missing packages. On Debian or Ubuntu: sudo apt-get install ${missing[*]}" >&2
exit 1
