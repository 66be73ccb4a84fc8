from .env import AfemEnv, AfemSettings
from .mesh.meshing import triangulate
from .mesh.simplices import Mesh
from .pareto_curves import pareto
from .pde.families import l_shape
from .pde.forms import FormProblem
from .pde.problem import Problem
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
