# shellcheck shell=bash
# Installs the system packages of scripts/packages.txt.

source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# Prints the packages that are listed for any of these groups, and that the machine lacks.
missing_packages() {
    local groups entries entry package wanted
    wanted=",($(IFS="|" && echo "$*")),"
    while read -r groups entries; do
        [[ ,$groups, =~ $wanted ]] || continue
        for entry in $entries; do
            package=${entry%|*}
            [[ $entry != *'|'* ]] || ! command -v "${entry#*|}" >/dev/null || continue
            [[ $(dpkg-query -Wf '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] ||
                echo "$package"
        done
    done <"$root/scripts/packages.txt"
}

is_debian_12() {
    grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

# Installs what these groups need on Debian 12, and names it on any other system.
require_packages() {
    local missing apt=(env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 -qq)
    mapfile -t missing < <(missing_packages "$@")
    ((${#missing[@]})) || return 0

    if ! is_debian_12; then
        say "This is not Debian 12, so nothing is installed for you."
        say "If a step fails, get your system's equivalent of: ${missing[*]}"
        return
    fi
    if ((EUID != 0)); then
        command -v sudo >/dev/null ||
            fail "packages are missing, and there is no sudo: as root, run: apt-get install ${missing[*]}"
        apt=(sudo "${apt[@]}")
    fi

    say "Installing with apt-get: ${missing[*]}"
    # One broken source fails the update, though the others may have all that is needed.
    "${apt[@]}" update >&2 || true
    "${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null ||
        fail "apt-get failed. Is bookworm-security among its sources? libclang 22 comes from there."
}

# Adds rustfmt and clippy to a minimal Rust toolchain.
require_rust_linters() {
    if ! { cargo fmt --version && cargo clippy --version; } &>/dev/null; then
        say "Installing with rustup: rustfmt clippy"
        rustup component add rustfmt clippy || fail "install rustfmt and clippy for your Rust toolchain"
    fi
}
