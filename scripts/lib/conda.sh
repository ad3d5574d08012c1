# shellcheck shell=bash
# Toolchains from conda-forge, for the checks that Debian's cannot serve.

source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# conda_environment NAME SPEC...: prints the folder of an environment that holds these packages.
conda_environment() {
    local folder=$target/conda/$1 tool
    shift
    if [[ $(cat "$folder/specs.txt" 2>/dev/null) != "$*" ]]; then
        tool=$(command -v micromamba || command -v mamba || command -v conda) ||
            fail "this check needs micromamba, mamba or conda on the PATH"
        say "Installing from conda-forge, into $folder: $*"
        rm -rf "$folder"
        "$tool" create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge "$@" >&2 ||
            fail "cannot install $*"
        echo "$*" >"$folder/specs.txt"
    fi
    echo "$folder"
}
