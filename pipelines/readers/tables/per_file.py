"""Which of a command's files each ``sheet`` and ``encoding`` is for."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from rlnli.data.rows.options import FileSettings
from rlnli.errors import InputError, suggest
from rlnli.support.files import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES, format_suffix

Files = Mapping[str, Sequence[Path | str]]  # By the parameter that names them.
# One name for every file; or by parameter, one for all of its files or one for each.
Setting = str | Mapping[str, str | Sequence[str | None]] | None

_SPLITS = ("train", "dev", "test")
_KINDS = {"sheet": "an Excel workbook", "encoding": "a text file"}


def applies(setting: str, parameter: str, name: Path | str) -> bool:
    """Tell whether a file has sheets, or is text. It may be one that an earlier step will write."""
    path = Path(name).expanduser()
    try:
        is_folder, is_file = path.is_dir(), path.is_file()
    except OSError:  # A list of markers can be too long for a file's name.
        return False
    if is_folder:  # Any other folder is a corpus or a model.
        return setting == "encoding" and parameter.endswith(("prose", *_SPLITS))
    if str(name).startswith("hf:") or not (is_file or path.suffix):
        return False
    suffix = format_suffix(path)
    if setting == "sheet":
        return suffix in WORKBOOK_SUFFIXES
    return suffix not in (*WORKBOOK_SUFFIXES, *PARQUET_SUFFIXES)


def _for_every_file(setting: str, value: str, files: Files) -> dict[str, list[str | None]]:
    values = {
        parameter: [value if applies(setting, parameter, name) else None for name in names]
        for parameter, names in files.items()
    }
    if not any(value in of_parameter for of_parameter in values.values()):
        named = ", ".join(str(name) for names in files.values() for name in names)
        found = f"none is among: {named:.300}" if named else "no file is named"
        raise InputError(f"--{setting} is for {_KINDS[setting]}, and {found}.")
    return values


def _require_distinct_workbooks(sheet: str, files: Files) -> None:
    named = [(split, name) for split in _SPLITS for name in files.get(split, ())]
    books = [Path(name).resolve() for split, name in named if applies("sheet", split, name)]
    for book in books:
        if books.count(book) > 1:
            raise InputError(
                f"{book.name} is named twice, and --sheet once, so '{sheet}' would be read twice. "
                "Put a --sheet after each."
            )


def _by_file(setting: str, given: Setting, files: Files) -> dict[str, list[str | None]]:
    if isinstance(given, str):
        return _for_every_file(setting, given, files)
    values: dict[str, list[str | None]] = {key: [None] * len(files[key]) for key in files}
    for parameter, value in (given or {}).items():
        if parameter not in files:
            raise InputError(
                f"--{setting}: no files are '{parameter}'. {suggest(parameter, files)}"
            )
        names = files[parameter]
        if isinstance(value, str):
            values |= _for_every_file(setting, value, {parameter: names})
            continue
        if len(value) != len(names):
            raise InputError(
                f"--{setting} has {len(value)} names for '{parameter}', of {len(names)} files."
            )
        for name, chosen in zip(names, value, strict=True):
            if chosen and not applies(setting, parameter, name):
                raise InputError(f"--{setting} {chosen} is for {_KINDS[setting]}; {name} is none.")
        values[parameter] = list(value)
    return values


def file_settings(
    files: Files, *, encoding: Setting = None, sheet: Setting = None
) -> dict[str, list[FileSettings]]:
    """Return each file's settings. One that would apply to no file is refused."""
    encodings, sheets = _by_file("encoding", encoding, files), _by_file("sheet", sheet, files)
    if isinstance(sheet, str):
        _require_distinct_workbooks(sheet, files)
        if "model" in files and sheets["data"] == [sheet]:  # One sheet cannot be on both sides.
            sheets["model"] = [None]
    return {
        parameter: [
            FileSettings(codec or "utf-8", title)
            for codec, title in zip(encodings[parameter], sheets[parameter], strict=True)
        ]
        for parameter in files
    }
