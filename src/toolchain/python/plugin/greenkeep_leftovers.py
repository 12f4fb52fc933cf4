"""What one fork could leave behind for the next."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import sys
import threading

MOST_OPEN_FILES = 256
# A new process gets empty ones where the sandbox can give them. Elsewhere they are the machine's own.
SHARED_FOLDERS = ("/tmp", "/dev/shm")


def open_files() -> set[tuple[int, int]]:
    """Also sockets and pipes, but no device such as `/dev/null`."""
    files = set()
    for descriptor in range(MOST_OPEN_FILES):
        with contextlib.suppress(OSError):
            status = os.fstat(descriptor)
            if not stat.S_ISCHR(status.st_mode):
                files.add((status.st_dev, status.st_ino))
    return files


def can_fork(known_files: set[tuple[int, int]]) -> bool:
    """A thread does not survive a fork, and all forks would share an open database or a running server."""
    if sys.platform == "win32" or threading.active_count() > 1 or not open_files() <= known_files:
        return False
    try:
        os.waitpid(-1, os.WNOHANG)
    except ChildProcessError:
        return True
    return False


def shared_files() -> set[tuple[str, int]]:
    files: set[tuple[str, int]] = set()
    for folder in SHARED_FOLDERS:
        with contextlib.suppress(OSError), os.scandir(folder) as entries:
            files.update({(entry.path, entry.stat(follow_symlinks=False).st_mtime_ns) for entry in entries})
    return files


class Files:
    """The files below some folders, as they were at the start."""

    def __init__(self, folders: list[str]) -> None:
        self.folders = folders
        self.at_start = self.now()
        self.shared_at_start = shared_files()

    def now(self) -> dict[str, tuple[int, ...]]:
        found: dict[str, tuple[int, ...]] = {}
        folders = list(self.folders)
        while folders:
            for entry in list(os.scandir(folders.pop())):
                status = entry.stat(follow_symlinks=False)
                if not stat.S_ISDIR(status.st_mode):
                    found[entry.path] = status.st_mode, status.st_size, status.st_mtime_ns
                elif entry.name != "node_modules":
                    found[entry.path] = (status.st_mode,)
                    folders.append(entry.path)
        return found

    def restore(self) -> bool:
        """Removes what is new, and tells whether all else is as it was."""
        now = self.now()
        for path in sorted(now.keys() - self.at_start.keys(), reverse=True):
            if stat.S_ISDIR(now[path][0]):
                shutil.rmtree(path)
            else:
                os.remove(path)
        return self.at_start.items() <= now.items() and shared_files() == self.shared_at_start
