from .claims.findings import Finding
from .claims.measures import Measure
from .commands import HERE, Where, show_end
from .comparison import Comparison, compare
from .curves import Curve, curve_of
from .figures import COLOURS, styled
from .latex import latex_table
from .paper_figure import PANELS, save_figure
from .reports import write_report
from .runs import Run
from .slurm_options import Slurm
from .statistics import Estimate, improvement_estimate, iqm, iqm_estimate
from .sweeping import SweepResult, sweep
from .tables import write_csv
from .tuning.search import TuneResult, tune

__all__ = [
    "COLOURS",
    "HERE",
    "PANELS",
    "Comparison",
    "Curve",
    "Estimate",
    "Finding",
    "Measure",
    "Run",
    "Slurm",
    "SweepResult",
    "TuneResult",
    "Where",
    "compare",
    "curve_of",
    "improvement_estimate",
    "iqm",
    "iqm_estimate",
    "latex_table",
    "save_figure",
    "show_end",
    "styled",
    "sweep",
    "tune",
    "write_csv",
    "write_report",
]
