"""Nested state in one safetensors file: written atomically, checksummed, and without pickle."""

import json
import math
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from marl_core.contracts.errors import UsageError
from marl_core.contracts.plain_data import State
from marl_core.contracts.records import Array
from marl_core.storage.files import damaged, replacing

FORMAT = 3
"""The version of run folders, checkpoints and policy files."""

_ENTRY = "marl_core"  # the only metadata key: safetensors writes several in random order
_ARRAY = "$array"
_INDEX, _PACKED = "$index", "$packed"
_LARGEST_TREE = 2_000_000  # bytes of JSON; safetensors refuses a header of over 100 MB
_LARGEST_PACKED = 1_000_000  # bytes; packing copies an array


def write_state(path: Path, content: str, state: State) -> None:
    """`content` says what the file is, such as "policy"."""
    tree, arrays = flatten(state)
    header = {"format": FORMAT, "content": content, "crc32": _crc(tree, arrays), "state": tree}
    if len(json.dumps(tree)) > _LARGEST_TREE:
        header["state"], arrays = None, _packed(tree, arrays)
    with replacing(path, exclusive=True) as draft:
        draft.touch()
        usual_mode = draft.stat().st_mode  # safetensors would make the file private
        safetensors.numpy.save_file(arrays, draft, {_ENTRY: json.dumps(header)})
        draft.chmod(usual_mode)


def read_state(path: Path, content: str) -> tuple[State, int]:
    """The state as it was stored, and its format."""
    with _opened(path, content) as (file, header):
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        arrays = _unpacked(arrays, header["places"]) if "places" in header else arrays
        if _crc(header["state"], arrays) != header["crc32"]:
            raise damaged(path, "its checksum is wrong")
        return unflatten(header["state"], arrays), header["format"]


def read_header(path: Path, content: str) -> State:
    """All but the arrays, without the checksum's test."""
    with _opened(path, content) as (_, header):
        return header


@contextmanager
def _opened(path: Path, content: str) -> Iterator[tuple[Any, State]]:
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            entry = (file.metadata() or {}).get(_ENTRY)
            if entry is None:
                raise UsageError(f"{path} is not a {content} written by marl-core.")
            header = json.loads(entry)
            require_known_format(path, header["format"])
            if header["content"] != content:
                raise UsageError(f"{path} is a {header['content']}, not a {content}.")
            if header["state"] is None:
                header |= json.loads(file.get_tensor(_INDEX).tobytes())
            yield file, header
    except FileNotFoundError as error:
        raise damaged(path, "it is missing") from error
    except (OSError, ValueError, KeyError, TypeError, safetensors.SafetensorError) as error:
        raise damaged(path, str(error)) from error


def require_known_format(path: Path, version: object) -> None:
    if isinstance(version, int) and version > FORMAT:
        raise UsageError(
            f"{path} has format {version}, which is newer than this marl-core's ({FORMAT}). "
            "Upgrade marl-core to open it."
        )
    if version not in range(1, FORMAT + 1):
        raise damaged(path, f"its format is {version!r}")


def flatten(state: State) -> tuple[Any, dict[str, Array]]:
    """A JSON tree with a reference in place of each array, and the arrays by name."""
    arrays: dict[str, Array] = {}

    def visit(node: object, path: tuple[str, ...]) -> object:
        if isinstance(node, np.ndarray) and node.dtype.kind in "biuf":
            name = "/".join(part.replace("/", "//") for part in path)
            arrays[name] = np.asarray(node, order="C")
            return {_ARRAY: name}
        if isinstance(node, Mapping) and all(isinstance(key, str) for key in node):
            return {key: visit(value, (*path, key)) for key, value in node.items()}
        if isinstance(node, list | tuple):
            return [visit(value, (*path, str(index))) for index, value in enumerate(node)]
        if isinstance(node, np.generic):
            return node.item()
        if node is None or isinstance(node, int | float | str):
            return node
        raise TypeError(
            f"state['{'/'.join(path)}'] is a {type(node).__name__}. State holds numeric arrays, "
            "numbers, text and None, in lists and in dicts with text keys."
        )

    return visit(state, ()), arrays


def unflatten(tree: Any, arrays: Mapping[str, Array]) -> State:
    def visit(node: Any) -> Any:
        if isinstance(node, dict):
            if _ARRAY in node:
                return arrays[node[_ARRAY]]
            return {key: visit(value) for key, value in node.items()}
        return [visit(value) for value in node] if isinstance(node, list) else node

    return dict(visit(tree))


def _packed(tree: Any, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Few arrays in place of many: the small ones end to end by type, and the tree as text."""
    kept, places = {}, {}
    parts: dict[str, list[Array]] = defaultdict(list)
    ends: dict[str, int] = defaultdict(int)
    for name, array in arrays.items():
        if array.nbytes > _LARGEST_PACKED:
            kept[name] = array
            continue
        pack = f"{_PACKED}/{array.dtype}"
        places[name] = pack, ends[pack], array.shape
        parts[pack].append(array.ravel())
        ends[pack] += array.size
    index = np.frombuffer(json.dumps({"state": tree, "places": places}).encode(), np.uint8)
    return kept | {pack: np.concatenate(some) for pack, some in parts.items()} | {_INDEX: index}


def _unpacked(stored: Mapping[str, Array], places: Mapping[str, Any]) -> dict[str, Array]:
    kept = {name: array for name, array in stored.items() if not name.startswith((_INDEX, _PACKED))}
    return kept | {
        name: stored[pack][start : start + math.prod(shape)].reshape(shape).copy()
        for name, (pack, start, shape) in places.items()
    }


def checksum(state: State) -> int:
    return _crc(*flatten(state))


def _crc(tree: Any, arrays: Mapping[str, Array]) -> int:
    crc = zlib.crc32(json.dumps(tree).encode())
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(f"{name}{array.dtype}{array.shape}".encode(), crc)
        crc = zlib.crc32(array.reshape(-1).view(np.uint8).data, crc)
    return crc
