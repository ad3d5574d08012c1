# shellcheck shell=bash
# Paths and messages that every script uses.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
target=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")
export CARGO_TARGET_DIR=$target

# rustup's folder is missing from the PATH of a shell that was opened before it was installed.
command -v cargo >/dev/null || PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin

say() {
    printf '==> %s\n' "$*" >&2
}

fail() {
    printf 'error: %s\n' "$*" >&2
    exit 1
}

# Prints the comment that opens the running script, and exits with the code given.
usage() {
    sed -n '2,/^[^#]/s/^# \?//p' "$0" >&$(($1 == 0 ? 1 : 2))
    exit "$1"
}

# Prints a value of [workspace.package], such as `version`.
workspace_value() {
    sed -n "s/^$1 = \"\(.*\)\"\$/\1/p" "$root/Cargo.toml"
}

require_rust() {
    command -v cargo >/dev/null ||
        fail "cargo is not on the PATH: install Rust $(workspace_value rust-version) or later with rustup"
}
