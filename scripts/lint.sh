#!/usr/bin/env bash
# lint.sh BUILD: the layers, then formatters and linters on all the code, tests too.
# Run it as `make lint`, which builds the objects and finds CUDA's headers.
set -euo pipefail
cd "$(dirname "$0")/.."
scripts/packages.sh lint
python3 scripts/layers.py . "$1/obj"

tools=build/lint-tools
if [ ! -x "$tools/bin/mypy" ]; then
    python3 -m venv "$tools"
    "$tools/bin/pip" install --quiet --disable-pip-version-check ruff==0.14.0 clang-format==18.1.8 mypy==1.18.2 \
        hatchling==1.27.0
fi

files() { find "${@:2}" -regextype posix-extended -regex ".*\.($1)" -print0; }

files 'c|h|cu|cuh|js' analyzer include shim samples tests | xargs -0 "$tools/bin/clang-format" --dry-run --Werror
shellcheck scripts/*.sh scripts/completion/*.bash tests/*/*.sh .ci/run
"$tools/bin/ruff" check --config tests/ruff.toml tests scripts
"$tools/bin/ruff" format --config tests/ruff.toml --check tests scripts
"$tools/bin/mypy" --strict --cache-dir build/mypy-cache scripts
"$tools/bin/mypy" --strict --cache-dir build/mypy-cache --python-version 3.9 scripts/python
NODE_PATH=/usr/share/nodejs:/usr/lib/nodejs eslint --format unix analyzer/render/page/browser
tsc --project analyzer/render/page/browser

read -ra cuda_flags <<<"${CUDA_CFLAGS:-}"
folders=(analyzer tests/unit tests/bench tests/fuzz)
if [ ${#cuda_flags[@]} -gt 0 ]; then
    folders+=(shim tests/shim tests/gpu)
else
    echo "Skipped clang-tidy on the shim and its tests: no CUDA toolkit."
fi
unbuilt='^$'
if [ ! -d "$1/obj/shim/data" ]; then
    unbuilt='^shim/data/|stand_in_sanitizer|data_app'
    echo "Skipped clang-tidy on the library of data runs: it was not built."
fi
files c "${folders[@]}" | grep -zEv "$unbuilt" | xargs -0 -P "$(nproc)" -I{} \
    clang-tidy --quiet {} -- -std=c11 -D_GNU_SOURCE -fno-caret-diagnostics -Iinclude -Ianalyzer -Ishim "${cuda_flags[@]}"
echo "Lint passed."
