#!/bin/bash
# Set up Raspberry Pi OS (Bookworm or Trixie) to run skyseam from boot, or undo that.
# Both can be run again, and both keep the config and the data.
#
#   install.sh [uninstall]
#
# DESTDIR   work under this folder instead of /. Steps that need the running system are printed, not run.
# PYTHON    the interpreter that apt's picamera2 is built for (/usr/bin/python3).
set -euo pipefail
umask 022

here=$(dirname "$(realpath "$0")")
root=$(realpath --canonicalize-missing "${DESTDIR:-/}")
root=${root%/}
python=${PYTHON:-/usr/bin/python3}

prefix=/opt/skyseam
venv=$root$prefix
config=$root/etc/skyseam/config.toml
link=$root/usr/local/bin/skyseam
units=(skyseam.service skyseam-console.service skyseam-link.service skyseam-web.service)
packages=(python3-picamera2 python3-numpy python3-rpi-lgpio python3-venv polkitd rclone)
files=()
while read -r name folder; do files+=("$root$folder/$name"); done <"$here/files.txt"

fail() {
    echo "Error: $*" >&2
    exit 1
}

on_running_system() {
    if [[ $root ]]; then echo "Staging, so not run: $*"; else "$@"; fi
}

skyseam() {
    "$venv/bin/python" -I "$venv/bin/skyseam" "$@"
}

install_packages() {
    # With these in place, a second run needs no apt mirror.
    if [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "${packages[@]}" 2>/dev/null |
        grep --count --line-regexp installed) != "${#packages[@]}" ]]; then
        on_running_system apt-get update
        on_running_system apt-get install --yes --no-install-recommends "${packages[@]}"
    fi
}

install_program() {
    # apt's camera stack is built against the system's numpy, and breaks under any other.
    local numpy constraints=()
    numpy=$("$python" -I -c 'import numpy; print(numpy.__version__)') ||
        fail "$python has no numpy. Install python3-numpy with apt"
    [[ $numpy != 1.* ]] || constraints=(--constraint "$here/constraints-numpy1.txt")
    # pip builds in place, and would leave root's files in the checkout.
    cp --archive "$here"/../{pyproject.toml,README.md,config.toml,base,device,drivers,services,systemd} "$scratch"
    "$python" -I -m venv --system-site-packages "$venv"
    "$venv/bin/python" -I -m pip install --prefer-binary --no-cache-dir "${constraints[@]}" "numpy==$numpy" "${scratch}[link]"
    if [[ $root ]]; then
        # pip wrote the staging path as the interpreter's.
        sed --in-place "1c#!$prefix/bin/python" "$venv/bin/skyseam"
    fi
    mkdir --parents "$(dirname "$link")"
    ln --symbolic --force --no-dereference "$prefix/bin/skyseam" "$link"
}

install_user_and_units() {
    for file in "${files[@]}"; do
        install -D --mode=644 "$here/$(basename "$file")" "$file"
    done
    systemd-sysusers --root="$root/" skyseam.conf
    systemctl --root="$root/" enable "${units[@]}"
}

install_encoder() {
    on_running_system skyseam encoder --out "$venv/encoder" ||
        echo "Route mode's encoder was not fetched. For that mode, run: sudo skyseam encoder --out $prefix/encoder" >&2
}

give_to() {
    local user=$1
    shift
    if ((EUID == 0)); then
        chown --no-dereference "$(grep "^$user:" "$root/etc/passwd" | cut --delimiter=: --fields=3,4)" "$@"
    fi
}

# Put a file in place for a user, unless there is one.
install_once() {
    local source=$1 target=$2 mode=$3 user=$4
    if [[ ! -e $target && ! -L $target ]]; then
        install --mode="$mode" --no-target-directory "$source" "$target"
        give_to "$user" "$target"
    fi
}

install_config() {
    local folder=${config%/*}
    mkdir --parents "$folder" "$root/var/lib/skyseam"
    skyseam config init --out "$scratch/example.toml" >/dev/null
    skyseam link init --out "$scratch/link.toml" >/dev/null
    install_once "$scratch/example.toml" "$config" 644 skyseam
    install_once "$scratch/link.toml" "$folder/link.toml" 600 skyseam-link
    install_once /dev/null "$folder/rclone.conf" 600 skyseam-link
    give_to skyseam "$folder" "$config" "$root/var/lib/skyseam"
}

start_all() {
    on_running_system systemctl daemon-reexec  # and so arm the watchdog
    on_running_system systemctl restart systemd-journald
    # These two fail where an image is built, and there the first boot does their work.
    on_running_system journalctl --flush || true
    on_running_system udevadm control --reload || true
    on_running_system systemctl restart --no-block "${units[@]}"
}

say_what_is_left() {
    echo "Installed. Edit /etc/skyseam/config.toml, then run:"
    echo "  sudo systemctl restart skyseam && sudo -u skyseam skyseam check --config /etc/skyseam/config.toml"
    echo "Alerts, MQTT and an off-site copy stay off until /etc/skyseam/link.toml names a destination."
    echo "$address"
    # Not done here, since whoever is installing may be logged in on that very port.
    if grep --quiet --no-messages --extended-regexp 'console=(serial|ttyAMA|ttyS)' "$root/boot/firmware/cmdline.txt"; then
        echo "A login holds the serial port. To hand it to skyseam's console, run this and reboot:"
        echo "  sudo raspi-config nonint do_serial_cons 1 && sudo raspi-config nonint do_serial_hw 0"
    fi
}

install_all() {
    scratch=$(mktemp --directory)
    trap 'rm -rf "$scratch"' EXIT
    install_packages
    install_program
    install_user_and_units
    install_config
    install_encoder
    # Before the page starts, or both would make a key.
    address=$(on_running_system runuser --user skyseam -- "$prefix/bin/skyseam" web --address)
    on_running_system sync  # the next thing that happens to a field unit is often a pulled plug
    start_all
    say_what_is_left
}

uninstall_all() {
    for unit in "${units[@]}"; do
        if [[ -e $root/etc/systemd/system/$unit ]]; then
            on_running_system systemctl stop "$unit"
            systemctl --root="$root/" disable "$unit"
        fi
    done
    rm -rf "${files[@]}" "$link" "$venv" "$root/var/cache/skyseam"
    on_running_system systemctl daemon-reexec
    echo "Removed. Kept: /etc/skyseam, /var/lib/skyseam and skyseam-link, the users that own them, and apt's packages."
}

if (($# > 1)) || [[ ! ${1:-install} =~ ^(un)?install$ ]]; then
    echo "Usage: [DESTDIR=FOLDER] $0 [uninstall]" >&2
    exit 2
fi
if [[ ! $root ]]; then
    ((EUID == 0)) || fail "this changes the system. Run it with sudo, or set DESTDIR to try it in a folder"
    # The first file marks Raspberry Pi OS, also while its image is built on another machine.
    [[ -e /etc/rpi-issue ]] || grep --quiet --no-messages "Raspberry Pi" /proc/device-tree/model ||
        fail "this is not a Raspberry Pi. On other machines install with pip, and see: skyseam units --help"
fi
"${1:-install}_all"
