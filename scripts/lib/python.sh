# shellcheck shell=bash
# The virtual environment that holds the project's Python tools.

source "$(dirname "${BASH_SOURCE[0]}")/packages.sh"

venv=$target/venv

# Makes $venv hold python/requirements-dev.txt.
require_python_tools() {
    local wanted=$root/python/requirements-dev.txt
    ! cmp -s "$wanted" "$venv/requirements.txt" || return 0
    require_packages python
    say "Installing with pip, into $venv: the tools of python/requirements-dev.txt"
    python3 -m venv --clear "$venv" &&
        "$venv/bin/pip" install --quiet --no-compile --requirement "$wanted" &&
        cp "$wanted" "$venv/requirements.txt"
}
