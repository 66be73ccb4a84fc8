"""Researchers' test sets: a folder of `.vrp` files, or one `.npz` file of many instances."""

import zipfile
from pathlib import Path

import numpy as np

from marl_core import Array, UsageError
from marl_env_cvrp.instances import MAX_CAPACITY, MAX_FOR_POLICIES, Instance
from marl_env_cvrp.loading import load

_KEYS = ("locs", "depot", "demand", "capacity")
_LARGEST_SET = 2**30  # bytes, unpacked
_LARGEST_DIVISOR = 10_000  # that may have turned whole demands into shares
_CONVERSION = (
    'python -c "import pickle, numpy as np; depot, locs, demand, capacity = '
    "zip(*pickle.load(open('SET.pkl', 'rb'))); "
    "np.savez('SET.npz', depot=depot, locs=locs, demand=demand, capacity=capacity)\""
)

Known = tuple[Instance, float | None]
"""An instance, and its best known cost."""


def load_set(path: Path) -> list[Known]:
    if path.suffix.lower() in (".pkl", ".pickle", ".pt") and not path.is_dir():
        raise UsageError(
            f"{path} is a pickle, which can run code when it is opened. If you trust it, and it "
            f"is a list of (depot, locs, demand, capacity), convert it with:\n  {_CONVERSION}"
        )
    return _read_arrays(path) if path.suffix.lower() == ".npz" else _read_folder(path)


def _read_folder(folder: Path) -> list[Known]:
    paths = sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() == ".vrp")
    if not paths:
        raise UsageError(f"There are no .vrp files in {folder}. Name a folder or an .npz file.")
    found = [load(path) for path in paths]
    for path, (instance, _) in zip(paths, found, strict=True):
        if instance.coordinates is None:
            raise UsageError(f"{path} has no coordinates, which policies need. Move it elsewhere.")
        if (instance.vehicles or instance.customers) < instance.customers:
            raise UsageError(f"{path} limits the fleet, which policies don't. Use `cvrp solve`.")
        if instance.customers > MAX_FOR_POLICIES:
            raise UsageError(
                f"{path} is above the limit for policies, {MAX_FOR_POLICIES:,} customers."
            )
    return found


def _arrays(path: Path) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _LARGEST_SET:
                raise UsageError(f"{path} is too large: the limit is 1 GB, unpacked.")
        with np.load(path) as file:
            arrays = {key: file[key].astype(float) for key in (*_KEYS, "cost") if key in file}
            others = sorted(set(file) - arrays.keys())
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise UsageError(f"{path} can't be read as arrays of numbers: {error}") from error
    if others or not arrays.keys() >= set(_KEYS):
        raise UsageError(
            f"{path} must hold {', '.join(_KEYS)} and perhaps cost, and nothing that may be a "
            f"further constraint. It has {', '.join([*arrays, *others]) or 'nothing'}."
        )
    if bad := [key for key, array in arrays.items() if not np.isfinite(array).all()]:
        raise UsageError(f"{path}: '{bad[0]}' has a value that is not a finite number.")
    return arrays


def _read_arrays(path: Path) -> list[Known]:
    arrays = _arrays(path)
    locs, depot, demand, capacity = (arrays[key] for key in _KEYS)
    count, cost = len(np.atleast_1d(locs)), arrays.get("cost")
    if not (
        locs.shape[2:] == (2,)
        and locs.size
        and demand.shape == locs.shape[:2]
        and depot.size == 2 * count
        and capacity.size in (1, count)
        and (cost is None or cost.size == count)
    ):
        shapes = ", ".join(f"{key} {list(array.shape)}" for key, array in arrays.items())
        raise UsageError(
            f"{path} must have locs [B, n, 2], depot [B, 2], demand [B, n], capacity [B] or one "
            f"number, and any cost [B]. It has {shapes}."
        )
    if locs.shape[1] > MAX_FOR_POLICIES:
        raise UsageError(f"{path} is above the limit for policies, {MAX_FOR_POLICIES:,} customers.")
    demand, capacity = _whole_loads(path, demand, np.resize(capacity, count))
    points = np.concatenate([depot.reshape(count, 1, 2), locs], axis=1)
    return [
        (
            Instance(
                name=f"{path.stem} {index}",
                coordinates=points[index],
                demands=np.append(0, demand[index]),
                capacity=int(capacity[index]),
            ),
            None if cost is None else float(cost.flat[index]),
        )
        for index in range(count)
    ]


def _whole_loads(path: Path, demand: Array, capacity: Array) -> tuple[Array, Array]:
    """Demands that were divided by the capacity, in float32, become whole numbers again."""

    def is_whole(values: Array) -> bool:
        return bool((np.abs(values - values.round()) <= 3e-7 * np.abs(values)).all())

    if (
        demand.min() < 0
        or (demand > capacity[:, None]).any()
        or not 0 < capacity.min() <= capacity.max() <= MAX_CAPACITY
    ):
        raise UsageError(f"{path}: every demand must lie between 0 and its instance's capacity.")
    if demand.max() <= 1 < capacity.min() and not is_whole(demand):
        raise UsageError(
            f"{path} has demands that look like shares of a vehicle, but a capacity of "
            f"{capacity[0]:g}. Multiply them by it, or set the capacity to 1."
        )
    values = np.unique(np.append(demand, capacity))
    factors = (
        k
        for k in range(1, _LARGEST_DIVISOR + 1)
        if is_whole(k * values[:1000]) and is_whole(k * values)
    )
    factor = next(factors, MAX_CAPACITY / capacity.max())
    return (factor * demand).round().astype(np.int64), (factor * capacity).round().astype(np.int64)
