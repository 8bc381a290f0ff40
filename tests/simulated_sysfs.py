"""Stand-ins for the kernel's files and the firmware's command."""


def put(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")


def vcgencmd(folder, flags):
    put(folder, {"vcgencmd": f'#!/bin/sh\n[ "$1" = get_throttled ] && echo throttled=0x{flags}'})
    (folder / "vcgencmd").chmod(0o755)
    return str(folder / "vcgencmd")
