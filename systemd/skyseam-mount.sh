#!/bin/sh
# Mount a device that has just appeared, if /etc/fstab puts it under /mnt, /media or /srv.
# An automount would do that too, but it blocks every reader of the folder while the disk is away.
set -eu

findmnt --fstab --evaluate --source "$1" --options nonoauto --list --noheadings --output TARGET |
    while IFS= read -r target; do
        case $target/ in /mnt/* | /media/* | /srv/*) ;; *) continue ;; esac
        # A disk that dropped off while its files were open is still mounted, under a name that is gone.
        old=$(findmnt --mountpoint "$target" --types noautofs --nofsroot --noheadings --output SOURCE | tail --lines=1)
        if [ -n "$old" ] && [ ! -b "$old" ]; then
            umount --lazy --no-canonicalize "$target"
        fi
        systemctl start "$(systemd-escape --path --suffix=mount "$target")"
    done
