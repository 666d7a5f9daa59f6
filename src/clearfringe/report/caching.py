"""What all pages share and is slow to make, kept between runs in the folder that Jinja holds for this user.

It lies among the temporary files, and pages are the same without it.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from pickle import UnpicklingError

from jinja2.bccache import Bucket, FileSystemBytecodeCache

from clearfringe import __version__
from clearfringe.io.folder import write_whole


class _Cache(FileSystemBytecodeCache):
    """A full disk or a damaged file must not cost a result."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError, UnpicklingError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def page_cache() -> FileSystemBytecodeCache | None:
    """None if there is no folder that only this user can write to."""
    with suppress(OSError, RuntimeError):
        return _Cache(pattern=f"clearfringe-{__version__}-%s")
    return None


def kept(name: str, size: int, make: Callable[[], bytes]) -> bytes:
    """The `size` bytes that `make` gives, from an earlier run if possible."""
    if not (cache := page_cache()):
        return make()
    file = Path(cache.directory, cache.pattern % name)
    with suppress(OSError):
        if len(content := file.read_bytes()) == size:
            return content
    content = make()
    with suppress(OSError):
        write_whole(file, content)
    return content
