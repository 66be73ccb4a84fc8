from .commands import HERE, Where, show_end
from .comparison import Comparison, compare
from .curves import Curve, curve_of
from .figures import COLOURS, styled
from .reports import write_report
from .runs import Run, find_runs
from .slurm_options import Slurm
from .statistics import Estimate, improvement_estimate, iqm, iqm_estimate
from .sweeping import SweepResult, sweep
from .tables import write_csv

__all__ = [
    "COLOURS",
    "HERE",
    "Comparison",
    "Curve",
    "Estimate",
    "Run",
    "Slurm",
    "SweepResult",
    "Where",
    "compare",
    "curve_of",
    "find_runs",
    "improvement_estimate",
    "iqm",
    "iqm_estimate",
    "show_end",
    "styled",
    "sweep",
    "write_csv",
    "write_report",
]
