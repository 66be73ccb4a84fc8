from .curves import pareto
from .env import AfemEnv, AfemSettings
from .families import l_shape
from .fem import FormProblem, Problem
from .mesh import Mesh
from .meshing import triangulate
from .refining import refine_file

__all__ = [
    "AfemEnv",
    "AfemSettings",
    "FormProblem",
    "Mesh",
    "Problem",
    "l_shape",
    "pareto",
    "refine_file",
    "triangulate",
]
