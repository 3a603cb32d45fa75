"""The model file: an uncompressed NumPy archive with a JSON header. docs/format.md describes it."""

import json
import os
import zipfile
from dataclasses import fields
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from naively.arrays import Array
from naively.columns.schema import Schema
from naively.errors import ModelFileError
from naively.files.atomic import replacing
from naively.files.tagged import pack, unpack
from naively.likelihoods import FAMILIES
from naively.likelihoods.context import Smoothing, Tuning
from naively.model.counts import Counts
from naively.model.decision import Decision
from naively.model.model import Model, Settings
from naively.model.soundness import check_sound
from naively.text.vocabulary import Vocabulary

FORMAT = 1
_HEADER = "naively.json"
_NESTED: dict[str, Any] = {
    "smoothing": Smoothing,
    "decision": Decision,
    "vocabulary": lambda **arrays: Vocabulary.from_arrays(arrays),
}


class Saved(NamedTuple):
    model: Model
    parameters: dict[str, Any]  # of the estimator
    messages: Array | None = None  # what a mail filter has been taught


def save_model(saved: Saved, path: str | os.PathLike[str], private: bool = False) -> None:
    model = saved.model
    content = {
        "schema": _fields(model.schema),
        "classes": model.classes,
        "class_totals": model.counts.totals,
        "likelihoods": [
            (part.kind, _fields(part)) for part in model.counts.compacted().likelihoods
        ],
        "settings": _fields(model.settings),
        "tuning": model.tuning and _fields(model.tuning),
        "messages": saved.messages,
        "parameters": saved.parameters,
    }
    arrays: dict[str, Array] = {}
    header = {"format": FORMAT} | {name: pack(value, arrays) for name, value in content.items()}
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
        members = archive.infolist()
        if sum(member.file_size for member in members) > os.fstat(file.fileno()).st_size:
            raise ValueError("it claims more data than it has")
        header = json.loads(archive.read(_HEADER))
        if (version := header.pop("format")) > FORMAT:
            raise ModelFileError(
                f"{path} has format {version}, from a newer naively. This one reads formats up "
                f"to {FORMAT}: upgrade it."
            )
        arrays = {
            member.filename.removesuffix(".npy"): _read_array(archive, member)
            for member in members
            if member.filename != _HEADER
        }
    content = {name: unpack(value, arrays) for name, value in header.items()}
    likelihoods = [FAMILIES[kind](**_restored(stored)) for kind, stored in content["likelihoods"]]
    counts = Counts(content["class_totals"], likelihoods)
    settings = Settings(**_restored(content["settings"]))
    tuning = content["tuning"] and Tuning(**content["tuning"])
    model = Model(Schema(**content["schema"]), content["classes"], counts, settings, tuning)
    check_sound(model)
    return Saved(model, dict(content["parameters"]), content["messages"])


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    with archive.open(member) as stream:
        array = np.lib.format.read_array(stream, allow_pickle=False)
        if stream.read(1):  # reading to the end also checks the checksum
            raise ValueError("an array is longer than its shape")
    return array


def _fields(instance: Any) -> dict[str, Any]:
    if isinstance(instance, Vocabulary):
        return instance.to_arrays()
    values = {item.name: getattr(instance, item.name) for item in fields(instance)}
    return {name: _fields(v) if name in _NESTED else v for name, v in values.items()}


def _restored(stored: dict[str, Any]) -> dict[str, Any]:
    return {name: _NESTED[name](**v) if name in _NESTED else v for name, v in stored.items()}
