"""Writing a mesh in the format that its file's ending names."""

from pathlib import Path

from marl_core import UsageError
from marl_core.toolkit import creating, suggestion
from marl_env_afem.io.abaqus_writing import write_abaqus
from marl_env_afem.io.content import Content
from marl_env_afem.io.gmsh_writing import write_gmsh
from marl_env_afem.io.meshio_formats import write_with_meshio

_SURFACES = {".obj": "obj", ".off": "off", ".ply": "ply", ".stl": "stl"}
FORMATS = {
    ".msh": "gmsh",
    ".inp": "abaqus",
    ".vtu": "vtu",
    ".vtk": "vtk",
    ".xdmf": "xdmf",
    ".mesh": "medit",
    **_SURFACES,
}


def output_format(path: Path, dimension: int = 2) -> str:
    suffix = path.suffix.lower()
    if suffix not in FORMATS:
        raise UsageError(
            f"Meshes can't be written as '{path.suffix}'. {suggestion(path.suffix, FORMATS)}"
        )
    if dimension == 3 and suffix in _SURFACES:
        raise UsageError(f"A {suffix} file can't hold tetrahedra. Write .msh, .inp, .vtu or .xdmf.")
    return FORMATS[suffix]


def write_mesh(path: Path, content: Content) -> list[str]:
    """A new file. It gives, in words, each thing that the format could not hold."""
    kind = output_format(path, content.dimension)
    with creating(path) as draft:
        if kind == "gmsh":
            return write_gmsh(draft, content)
        if kind == "abaqus":
            return write_abaqus(draft, content)
        return write_with_meshio(draft, content, kind)
