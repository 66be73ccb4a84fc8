from .checking import faults, tour_cost
from .env import CvrpEnv, CvrpSettings
from .instance_files import read_instance
from .instances import Instance
from .savings import savings_routes
from .searching.driving import search
from .solution_files import read_solution
from .solving import Solved, solve_files
from .verifying import Verdict, verify_files

__all__ = [
    "CvrpEnv",
    "CvrpSettings",
    "Instance",
    "Solved",
    "Verdict",
    "faults",
    "read_instance",
    "read_solution",
    "savings_routes",
    "search",
    "solve_files",
    "tour_cost",
    "verify_files",
]
