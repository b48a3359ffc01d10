"""A real file system that fills up, which needs no root."""

from contextlib import suppress


def on_small_disk(folder, megabytes, command):
    """The command, to which alone the folder is an empty disk of that size."""
    folder.mkdir(parents=True, exist_ok=True)
    script = f'mount -t tmpfs -o size={megabytes}m small "$0" && exec "$@"'
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder, *command]


def fill(folder):
    """Take all the space that is left, as another program might. Returns the file."""
    path = folder / "filler"
    with path.open("ab", buffering=0) as file:
        for size in (2**20, 4096):
            with suppress(OSError):
                while True:
                    file.write(bytes(size))
    return path
