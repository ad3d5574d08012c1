# shellcheck shell=bash
# For the benchmarks that run Python beside nanobind.
source "$(dirname "${BASH_SOURCE[0]}")/python.sh"

cxx=("${CXX:-g++}" -std=c++17 -O2 -DNDEBUG -fPIC)

# prepare_nanobind FOLDER: sets $python to an interpreter there that has nanobind and a release wheel,
# or the wheel that $METART_WHEEL names.
prepare_nanobind() {
    local wheel
    mkdir -p "$1"
    require_python_tools
    wheel=${METART_WHEEL:-$("$root/scripts/package" wheel "$1")}
    [[ -d $1/venv ]] || "$venv/bin/python" -m venv "$1/venv"
    "$1/venv/bin/pip" install --quiet --requirement "$root/bench/python/requirements.txt" >&2
    "$1/venv/bin/pip" install --quiet --no-index --force-reinstall "$wheel" >&2
    python=$1/venv/bin/python
}

# build_peer SOURCE OUTPUT ARGUMENT...: with the flags of nanobind's own CMake rules, but -O3 throughout.
build_peer() {
    local nanobind headers
    nanobind=$(dirname "$("$python" -m nanobind --include_dir)")
    headers=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
    "${cxx[@]}" -O3 -shared -fvisibility=hidden -fno-strict-aliasing -fno-stack-protector \
        -DNB_COMPACT_ASSERTIONS -isystem "$headers" -isystem "$nanobind/include" \
        -isystem "$nanobind/ext/robin_map/include" "$1" "$nanobind/src/nb_combined.cpp" "${@:3}" -o "$2"
}
