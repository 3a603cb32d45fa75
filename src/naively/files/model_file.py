"""The model file: an uncompressed NumPy archive with a JSON header. docs/format.md describes it."""

import json
import math
import os
import zipfile
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from naively.arrays import Array
from naively.errors import ModelFileError
from naively.families import FAMILIES
from naively.files.atomic import replacing
from naively.files.tagged import MOST_SCATTERED, pack, unpack
from naively.model.model import Model
from naively.model.state import FORMAT, from_state, to_state

_HEADER = "naively.json"
_COUNTED = ("statistics", "likelihoods")  # the keys that hold the counts, in formats 2 and 1
_WIDEST_EMPTY = 1 << 20


class Saved(NamedTuple):
    model: Model
    parameters: dict[str, Any]  # of the estimator
    messages: Array | None = None  # what a mail filter has been taught


def save_model(saved: Saved, path: str | os.PathLike[str]) -> None:
    """A model of text can give up a rare sentence, so it is its owner's alone.

    If it replaces another such model, the owner has had the chance to choose the mode.
    """
    content = to_state(saved.model) | {"messages": saved.messages, "parameters": saved.parameters}
    arrays: dict[str, Array] = {}
    header = {name: pack(value, arrays) for name, value in content.items()}
    private = _holds_text(header) and not _is_model_of_text(path)
    with replacing(path, private) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), json.dumps(header))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load_model(path: str | os.PathLike[str]) -> Saved:
    with open(path, "rb") as file:
        if _HEADER.encode() not in file.read(100):
            raise ModelFileError(f"{path} is not a naively model file.")
        try:
            return _read(file, path)
        except ModelFileError:
            raise
        except Exception as error:  # Damage can surface as any error of the readers below.
            raise ModelFileError(f"{path} is a damaged model file ({error}).") from error


def _read(file: BinaryIO, path: str | os.PathLike[str]) -> Saved:
    with zipfile.ZipFile(file) as archive:
        size = os.fstat(file.fileno()).st_size
        header = _read_header(archive, size)
        if (version := header["format"]) > FORMAT:
            raise ModelFileError(
                f"{path} has format {version}, from a newer naively. This one reads formats up "
                f"to {FORMAT}: upgrade it."
            )
        arrays = {
            member.filename.removesuffix(".npy"): _read_array(archive, member)
            for member in archive.infolist()
            if member.filename != _HEADER
        }
    # One high category code makes counts of any size. Other arrays are at most classes by classes
    # or by terms, and each of those takes 16 bytes of the file or more.
    most = min((size // 16) ** 2, MOST_SCATTERED)
    content = {
        name: unpack(value, arrays, MOST_SCATTERED if name in _COUNTED else most)
        for name, value in header.items()
    }
    return Saved(from_state(content), dict(content["parameters"]), content["messages"])


def _read_header(archive: zipfile.ZipFile, size: int) -> dict[str, Any]:
    members = archive.infolist()
    if any(member.compress_type != zipfile.ZIP_STORED for member in members):
        raise ValueError("it is compressed")  # and may unpack to far more than it claims
    if sum(max(member.file_size, member.compress_size) for member in members) > size:
        raise ValueError("it claims more data than it has")
    return json.loads(archive.read(_HEADER))


def _holds_text(header: dict[str, Any]) -> bool:
    return any(
        FAMILIES[part["tuple"][0]].holds_text
        for part in header["likelihoods" if header["format"] == 1 else "terms"]
    )


def _is_model_of_text(path: str | os.PathLike[str]) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return _holds_text(_read_header(archive, os.path.getsize(path)))
    except Exception:  # whatever else is there is about to be replaced
        return False


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    with archive.open(member) as stream:
        npy = np.lib.format
        is_short = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
        # NumPy allocates before it reads, and items of no bytes still take time to go through.
        held = member.file_size - stream.tell()
        if math.prod(shape) * dtype.itemsize != held or (
            not held and math.prod(filter(None, shape)) > _WIDEST_EMPTY
        ):
            raise ValueError("an array does not have the size of its shape")
        stream.seek(0)
        array = npy.read_array(stream, allow_pickle=False)
        stream.read(1)  # reading to the end checks the checksum
    return array
