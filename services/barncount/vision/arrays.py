"""Names for the arrays that cross module boundaries."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Pixels: TypeAlias = NDArray[Any]
"""Height by width by RGB, uint8."""

Floats: TypeAlias = NDArray[Any]
Flags: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.intp]

Size: TypeAlias = tuple[int, int]
"""Width and height in pixels."""
