"""The TOML files in which people describe sequences, rigs and tolerances."""

import difflib
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec

from clearfringe.io.folder import SIGNATURE
from clearfringe.io.inputs import note_inputs
from clearfringe.io.text import decode
from clearfringe.results import CaptureError, Cause, Sequence
from clearfringe.results.tables import Table

FORMAT = 1
SEQUENCE_NAME = "sequence.toml"

_LARGEST = 1_000_000  # bytes
_TOO_LARGE = "it holds a whole number past TOML's limit of 64 bits"


def read_sequence(file: str | PathLike[str]) -> Sequence:
    """Read a sequence file, which tells `measure` what each frame shows.

    Examples:
        >>> sequence = cf.read_sequence("sequence.toml")
        >>> sequence.frames, sequence.projector_px
        (24, (800, 600))
    """
    with explaining(Path(file)):
        return convert(read_table(Path(file)), Sequence)


def read_text(file: Path) -> str:
    note_inputs(file)
    with file.open("rb") as stream:
        content = stream.read(_LARGEST + 1)
    if len(content) > _LARGEST:
        raise CaptureError(f"it is past the limit of {_LARGEST:,} bytes for a description", Cause.PAST_A_LIMIT)
    return decode(content)


def read_table(file: Path) -> dict[str, Any]:
    text = read_text(file)
    try:
        table = _in_our_case(tomllib.loads(text), _names_by_key())
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+)", str(error))
        line = text.rstrip().split("\n")[int(place[1]) - 1 if place else -1 :][:1]
        raise CaptureError(
            f"{error}: {''.join(line).strip()[:80]!r}. In TOML a line is key = value, a number has a decimal point "
            "and no unit, and text has straight quotes, single ones for a Windows path",
            Cause.BAD_DESCRIPTION,
        ) from None
    except CaptureError:
        raise
    except RecursionError:
        raise CaptureError("its lists or tables are nested too deeply", Cause.PAST_A_LIMIT) from None
    except ValueError:  # Python's own limit on digits
        raise CaptureError(_TOO_LARGE, Cause.PAST_A_LIMIT) from None
    if (version := table.pop("format", FORMAT)) not in (FORMAT, str(FORMAT)):
        raise CaptureError(
            f"it has format {version!r}, and this clearfringe reads {FORMAT}. Upgrade it", Cause.NEWER_FORMAT
        )
    return table


def convert(table: dict[str, Any], kind: Any, load: Callable[[type, Any], Any] | None = None) -> Any:
    """The table as an object of this kind. `load` reads the files that it names."""
    return msgspec.convert(table, kind, strict=False, dec_hook=load)


@contextmanager
def explaining(file: Path | str) -> Iterator[None]:
    """Turn what goes wrong in a description into a message that names the file and the key."""
    try:
        yield
    except OSError as error:
        raise CaptureError(f"Cannot read {error.filename or file}: {error.strerror}.", Cause.NOT_FOUND) from error
    except (CaptureError, msgspec.ValidationError) as error:
        cause = getattr(error, "cause", Cause.BAD_INPUT)
        raise CaptureError(
            f"{file}: {_in_plain_words(str(error)).rstrip('.')}.".replace("?.", "?"),
            Cause.BAD_DESCRIPTION if cause is Cause.BAD_INPUT else cause,
        ) from None


def as_toml(described: Table, **changes: Any) -> bytes:
    import tomlkit

    table = {"format": FORMAT, **msgspec.to_builtins(described, enc_hook=lambda _: None), **changes}
    lists = {key: list(value) for key, value in table.items() if isinstance(value, tuple)}  # for [[tables]]
    return f"# {SIGNATURE}\n{tomlkit.dumps(table | lists)}".encode()


def _in_our_case(value: Any, names: dict[str, dict[str, str]], key: str = "") -> Any:
    """With keys and names spelt as the tables spell them. Paths and titles keep their case."""
    if isinstance(value, dict):
        table = {key.lower(): _in_our_case(part, names, key.lower()) for key, part in value.items()}
        if len(table) < len(value):
            raise CaptureError(f"two of the keys {', '.join(value)} differ only in case", Cause.BAD_DESCRIPTION)
        return table
    if isinstance(value, list):
        return [_in_our_case(part, names, key) for part in value]
    if isinstance(value, int) and value.bit_length() > 63:
        raise CaptureError(_TOO_LARGE, Cause.PAST_A_LIMIT)
    return names.get(key, {}).get(value.strip().lower(), value) if isinstance(value, str) else value


def _names_by_key() -> dict[str, dict[str, str]]:
    """The names among which each key chooses, under their lower case."""
    names: dict[str, dict[str, str]] = defaultdict(dict)
    for table in _descendants(Table):
        choices = {field.encode_name: _choices(field.type) for field in msgspec.structs.fields(table)}
        if tag_field := table.__struct_config__.tag_field:
            choices[tag_field] = [str(table.__struct_config__.tag)]
        for key, some in choices.items():
            names[key] |= {name.lower(): name for name in some}
    return names


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return [str(name) for name in get_args(annotation)]
    return [name for part in get_args(annotation) for name in _choices(part)]


def _in_plain_words(message: str) -> str:
    message, _, place = message.partition(" - at `$")
    place = re.sub(r"\[(\d+)\]", lambda match: f" {int(match[1]) + 1}", place).strip(".`")
    message = message.replace("Object contains unknown field", "unknown key")
    message = message.replace("Object missing required field", "missing key").replace(" | null", "")
    tables = list(_descendants(Table))
    if unknown := re.match(r"unknown key `(.*)`", message):
        keys = {key for table in tables for key in (*table.__struct_encode_fields__, "kind", "show")} - {unknown[1]}
        if near := difflib.get_close_matches(unknown[1].lower(), sorted(keys), 1):
            message += f". Did you mean `{near[0]}`?"
    if message.startswith("Invalid value"):
        message += ". The manual lists the names that it takes"
    return f"{place}: {message}" if place else message


def _descendants(table: type[Table]) -> Iterator[type[Table]]:
    for child in table.__subclasses__():
        yield child
        yield from _descendants(child)
