"""The matrix product that suits this processor, and the forms of its factors in bfloat16."""

from marl_algo_common.kernels import panels, tiles
from marl_algo_common.layers.arithmetic import HAS_AVX512

product = tiles.product if HAS_AVX512 else panels.product
paired_rows = tiles.paired_rows if HAS_AVX512 else panels.rounded
paired_columns = tiles.paired_columns if HAS_AVX512 else panels.rounded
