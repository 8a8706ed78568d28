"""Every file that we write goes through here, so that a slip in a path destroys nothing.

An output replaces only an empty file or one of its own kind. It is replaced whole or left as it
was, also through a power cut, and keeps its mode, its owner and the symbolic links to it.
"""

import errno
import os
import secrets
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Output:
    """A kind of file that we write."""

    name: str  # completes "it is not ..."
    recognises: Callable[[BinaryIO], bool]  # given an existing file, open at its start

    def check(self, path: StrPath) -> None:
        """Raise the OSError that writing would. Call it ahead of long work."""
        old = _status(path)
        if old and _is_stream(old):
            return
        folder = Path(path).resolve().parent
        if not folder.is_dir():
            raise _error(errno.ENOENT, path, f"there is no folder {Path(path).parent}")
        if old and not stat.S_ISREG(old.st_mode):
            code = errno.EISDIR if stat.S_ISDIR(old.st_mode) else errno.EINVAL
            raise _error(code, path, "it is a folder" if code == errno.EISDIR else "it is no file")
        if old and old.st_size:
            with Path(path).open("rb") as file:
                if not self.recognises(file):
                    cause = f"it is not {self.name}, so it is not overwritten"
                    raise _error(errno.EEXIST, path, f"{cause}; choose another name, or delete it")
        if not os.access(folder, os.W_OK) or (old and not os.access(path, os.W_OK)):
            raise _error(errno.EACCES, path, "it or its folder is write-protected")

    def write(self, path: StrPath, data: bytes) -> None:
        with self.open(path) as file:
            file.write(data)

    @contextmanager
    def open(self, path: StrPath) -> Iterator[BinaryIO]:
        """A draft, which takes the file's place when the block ends without an exception."""
        self.check(path)
        old = _status(path)
        if old and _is_stream(old):
            with Path(path).open("wb") as stream:
                yield stream
            return
        target = Path(path).resolve()
        draft = target.with_name(f".stream-gp-{secrets.token_hex(6)}")
        try:
            with _created(draft, old) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            self.check(path)  # another program may have written there meanwhile
            draft.replace(target)
        except OSError as error:
            if error.errno and error.filename in (None, str(draft)):
                raise _error(error.errno, path, os.strerror(error.errno)) from None
            raise
        finally:
            draft.unlink(missing_ok=True)
        _sync(target.parent)


def _is_stream(status: os.stat_result) -> bool:
    """A pipe, a terminal or /dev/null holds nothing to lose, and cannot be replaced."""
    return stat.S_ISFIFO(status.st_mode) or stat.S_ISCHR(status.st_mode)


def _status(path: StrPath) -> os.stat_result | None:
    try:
        return Path(path).stat()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _created(draft: Path, old: os.stat_result | None) -> BinaryIO:
    """Private until it has the old file's owner and mode, so that no one else can open it first."""
    mode = 0o600 if old else 0o666
    file = open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    if old and os.name == "posix":
        # Only root may give a file away, and some file systems have no owners or modes.
        for owner in (-1, old.st_uid):
            with suppress(OSError):
                os.fchown(file.fileno(), owner, old.st_gid)
        with suppress(OSError):
            os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
    return file


def _sync(folder: Path) -> None:
    """A rename survives a power cut only once its folder is synced. Not every system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _error(code: int, path: StrPath, cause: str) -> OSError:
    return OSError(code, cause, os.fspath(path))
