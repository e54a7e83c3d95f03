"""The model file: a zip archive of NumPy arrays and one JSON description, with no pickle.

A stored value is a JSON scalar, an array, a tuple, a dict with string keys, or a dataclass or
Equinox module of those that is marked `@stored`. Its numbers are finite. If a class has a method
`check_arrays`, loading calls it, and it raises `ValueError` if the arrays do not fit together.
"""

import json
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, TypeVar

import jax.numpy as jnp
import numpy as np

from cohjax.errors import CohjaxError, ModelFileError
from cohjax.files import atomic_write
from cohjax.models.kinds import STORED_IN
from cohjax.models.migrations import MIGRATIONS
from cohjax.text.grid import GridOptions

FORMAT_VERSION = 2
_DESCRIPTION = "description.json"

_Class = TypeVar("_Class", bound=type)
_CLASSES: dict[str, type] = {}
_NAMES: dict[type, str] = {}


def stored(name: str) -> Callable[[_Class], _Class]:
    """Let a dataclass be stored. The name and the field names become part of the file format.

    The name of an estimator is its kind.
    """

    def register(cls: _Class) -> _Class:
        _CLASSES[name], _NAMES[cls] = cls, name
        return cls

    return register


stored("grid-options")(GridOptions)


def save(value: Any, path: Path) -> None:
    """Write a value. The file is replaced whole or not at all."""
    arrays: list[np.ndarray] = []
    description = {"format": "cohjax", "version": FORMAT_VERSION, "value": _encode(value, arrays)}
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_entry(_DESCRIPTION), json.dumps(description))
        for number, array in enumerate(arrays):
            with archive.open(_entry(f"{number}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load(path: Path) -> Any:
    """Read a value. The archive's checksums reveal any damage."""
    try:
        with zipfile.ZipFile(path) as archive:
            description = json.loads(archive.read(_DESCRIPTION), parse_constant=_refuse_number)
            if description["version"] > FORMAT_VERSION:
                raise ModelFileError(
                    f"{path}: written by a newer cohjax (format {description['version']}; this "
                    f"release reads up to {FORMAT_VERSION}). Upgrade cohjax."
                )
            value = description["value"]
            for version in range(description["version"], FORMAT_VERSION):
                value = MIGRATIONS[version](value)
            return _decode(value, archive)
    except CohjaxError:
        raise
    except OSError as error:
        raise ModelFileError(f"{path}: cannot be read ({error.strerror or error}).") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        AttributeError,
        TypeError,
        ValueError,
        RuntimeError,
    ) as error:
        raise ModelFileError(f"{path}: damaged, or not a cohjax model ({error}).") from error


def _entry(name: str) -> zipfile.ZipInfo:
    # No timestamp, so that the same model gives the same bytes.
    entry = zipfile.ZipInfo(name)
    entry.compress_type = zipfile.ZIP_DEFLATED
    return entry


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        values = {f.name: _encode(getattr(value, f.name), arrays) for f in fields(value)}
        return {"type": _NAMES[type(value)], "fields": values}
    if isinstance(value, dict):
        return {"dict": {key: _encode(item, arrays) for key, item in value.items()}}
    if isinstance(value, tuple | list):
        return [_encode(item, arrays) for item in value]
    if isinstance(value, np.generic):
        return value.item()
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        # NumPy's own format has no name for types such as bfloat16, so it gets their bits.
        arrays.append(array.view(f"u{array.itemsize}") if array.dtype.isbuiltin == 2 else array)
        return {"array": len(arrays) - 1, "dtype": array.dtype.name, "shape": array.shape}
    return value


def _decode(value: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, archive) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return _read_array(value, archive)
    if "dict" in value:
        return {key: _decode(item, archive) for key, item in value["dict"].items()}
    cls = _stored_class(value["type"])
    instance = _build(cls, {key: _decode(item, archive) for key, item in value["fields"].items()})
    if hasattr(instance, "check_arrays"):
        instance.check_arrays()
    return instance


def _read_array(record: dict[str, Any], archive: zipfile.ZipFile) -> np.ndarray:
    name = f"{record['array']}.npy"
    with archive.open(name) as member:
        array = np.lib.format.read_array(member, allow_pickle=False)
        # The checksum is compared at the end of the member.
        member.read()
    # Format 1 records neither the type nor the shape.
    if (dtype := record.get("dtype", array.dtype.name)) != array.dtype.name:
        if jnp.dtype(dtype).isbuiltin != 2:
            raise ValueError(f"{name} holds {array.dtype}, not {dtype}")
        array = array.view(jnp.dtype(dtype))
    check_shape(name, array, *record.get("shape", array.shape))
    if jnp.issubdtype(array.dtype, jnp.floating) and not np.isfinite(array).all():
        _refuse_number(f"a number in {name}")
    return array


def _refuse_number(name: str) -> None:
    raise ValueError(f"{name} is not finite")


def check_shape(name: str, array: Any, *lengths: int | None) -> None:
    """Raise `ValueError` unless an array's axes have these lengths. None stands for any length."""
    shape = np.shape(array)
    if len(shape) != len(lengths) or any(
        b not in (a, None) for a, b in zip(shape, lengths, strict=True)
    ):
        raise ValueError(f"{name} has the shape {shape}, not {lengths}")


def _stored_class(name: str) -> type:
    if name not in _CLASSES and name in STORED_IN:
        try:
            import_module(f"cohjax.models.{STORED_IN[name]}")
        except Exception as error:
            raise CohjaxError(
                f"The code for {name!r} models cannot be imported ({error!r}). "
                "The fault is in the installed packages, not in the model file."
            ) from error
    return _CLASSES[name]


def _build(cls: Any, values: dict[str, Any]) -> Any:
    if cls.__dataclass_params__.init and all(field.init for field in fields(cls)):
        return cls(**values)
    # Its constructor does not take its fields, as when a network draws its own weights.
    instance = object.__new__(cls)
    for field in fields(cls):
        if field.name in values or field.default is MISSING:
            object.__setattr__(instance, field.name, values[field.name])
    return instance
