"""The lock that keeps two runs out of one folder."""

import errno
import sys
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from simcluster.errors import Remark

if sys.platform != "win32":
    import fcntl

_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL)


def lock(folder: Path) -> Callable[[], None]:
    """Lock a folder and return a function that unlocks it. Raise `filelock.Timeout` if in use.

    The operating system also releases it when the process ends, however it ends.
    """
    if why := _why_no_locks(folder):
        note = f"{folder} cannot be locked ({why}), so start no other run in it until this one ends"
        warnings.warn(note, Remark, stacklevel=1)
        return lambda: None
    held = FileLock(folder / ".lock")
    held.acquire(blocking=False)
    return held.release


def _why_no_locks(folder: Path) -> str | None:
    """Return why the folder's file system cannot lock files, or None if it can.

    A private file is tried, since filelock may mistake missing support for another holder.
    """
    if sys.platform != "win32":
        with tempfile.TemporaryFile(dir=folder) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError as error:
                if error.errno not in _NO_LOCKS:
                    raise
                return error.strerror or str(error)
    return None
