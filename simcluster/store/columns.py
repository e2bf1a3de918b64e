"""Arrow columns as NumPy arrays."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def to_floats(column: pa.Array, null: float) -> NDArray[np.float64]:
    """Return a column of numbers as floats, with `null` for each that is missing."""
    return np.asarray(column.cast(pa.float64(), safe=False).fill_null(null))
