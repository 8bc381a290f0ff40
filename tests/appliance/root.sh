#!/bin/bash
# Build a Debian root that passes for Raspberry Pi OS, unless it is there already. It is never changed afterwards.
#
#   root.sh SUITE ARCHITECTURE FOLDER
set -euo pipefail
suite=$1 architecture=$2 root=$3

packages=systemd,systemd-sysv,udev,dbus,polkitd,make,sudo,ca-certificates,python3-numpy,python3-venv
if [[ $architecture == amd64 ]]; then
    packages+=,linux-image-amd64,initramfs-tools,kmod,e2fsprogs
elif [[ ! -e /proc/sys/fs/binfmt_misc/qemu-aarch64 ]]; then
    mountpoint --quiet /proc/sys/fs/binfmt_misc || mount --types binfmt_misc none /proc/sys/fs/binfmt_misc
    cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register
fi

[[ ! -d $root ]] || exit 0
scratch=$(mktemp --directory)
trap 'rm -rf "$scratch"' EXIT
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head --lines=1)
apt-config dump | grep --ignore-case --extended-regexp '^Acquire::(https?::|Check-)' >"$scratch/apt.conf" || true

# Debian does not have these two, so empty packages stand in.
for name in python3-picamera2 python3-rpi-lgpio; do
    mkdir --parents "$scratch/$name/DEBIAN"
    printf 'Package: %s\nVersion: 0\nArchitecture: all\nMaintainer: none\nDescription: stand-in\n' "$name" \
        >"$scratch/$name/DEBIAN/control"
    dpkg-deb --build "$scratch/$name" "$scratch/$name.deb" >/dev/null
done

mkdir --parents "$(dirname "$root")"
rm -rf --one-file-system "$root.partial"
mmdebstrap --variant=apt --architectures="$architecture" --include="$packages" --aptopt="$scratch/apt.conf" \
    --dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    --dpkgopt='path-exclude=/usr/lib/modules/*/kernel/drivers/'{gpu,net,media,infiniband}'/*' \
    --essential-hook='mkdir -p "$1/etc/initramfs-tools/conf.d"' \
    --essential-hook='echo MODULES=list >"$1/etc/initramfs-tools/conf.d/small"' \
    --essential-hook='printf "virtio_pci\nvirtio_blk\next4\n" >"$1/etc/initramfs-tools/modules"' \
    --customize-hook="dpkg --root=\"\$1\" --force-script-chrootless --install $scratch/*.deb" \
    "$suite" "$root.partial" ${mirror:+"$mirror"}
mv "$root.partial" "$root"
