"""The calibration that lies in a model's folder."""

from pathlib import Path

from pydantic import ValidationError

from rlnli.calibration import Calibration
from rlnli.errors import InputError
from rlnli.files import read_versioned
from rlnli.outputs import write_json

FORMAT_VERSION = 1
_FILE = "calibration.json"


def read_calibration(folder: Path) -> Calibration:
    if not (folder / _FILE).exists():
        return Calibration()
    record = read_versioned(folder / _FILE, FORMAT_VERSION)
    del record["format_version"]
    try:
        return Calibration.model_validate(record)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(f"{folder / _FILE}: {fault['loc'][0]}: {fault['msg']}.") from error


def write_calibration(folder: Path, calibration: Calibration) -> None:
    if calibration == Calibration():
        (folder / _FILE).unlink(missing_ok=True)
    else:
        write_json(folder / _FILE, {"format_version": FORMAT_VERSION, **calibration.model_dump()})
