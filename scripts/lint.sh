#!/usr/bin/env bash
# Formatters and linters on all the code, tests too. Run it as `make lint`, which finds CUDA's headers.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/packages.sh lint

tools=build/lint-tools
if [ ! -x "$tools/bin/ruff" ]; then
    python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet --disable-pip-version-check ruff==0.14.0 clang-format==18.1.8
fi

files() { find "${@:2}" -regextype posix-extended -regex ".*\.($1)" -print0; }

files 'c|h|cu|cuh' analyzer include shim samples tests | xargs -0 "$tools/bin/clang-format" --dry-run --Werror
shellcheck scripts/*.sh .ci/run
"$tools/bin/ruff" check tests
"$tools/bin/ruff" format --check tests

read -ra cuda_flags <<<"${CUDA_CFLAGS:-}"
folders=(analyzer tests/unit tests/bench tests/fuzz)
if [ ${#cuda_flags[@]} -gt 0 ]; then
    folders+=(shim tests/shim tests/gpu)
else
    echo "Skipped clang-tidy on the shim and its tests: no CUDA toolkit."
fi
files c "${folders[@]}" | xargs -0 -P "$(nproc)" -I{} \
    clang-tidy --quiet {} -- -std=c11 -D_GNU_SOURCE -fno-caret-diagnostics -Iinclude -Ianalyzer -Ishim "${cuda_flags[@]}"
echo "Lint passed."
