"""Arrow's nested columns as arrays."""

from typing import Any

import numpy as np
import pyarrow as pa

from ...base.errors import UnreadableError
from .store import Array


def array_of(column: Any) -> Array:
    """Lists become further axes."""
    values = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    shape = [len(values)]
    while isinstance(values, pa.ExtensionArray | pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        if isinstance(values, pa.ExtensionArray):
            values = values.storage
            continue
        lengths = np.unique(values.value_lengths().fill_null(0).to_numpy())
        if len(lengths) > 1:
            raise UnreadableError("a column has rows of different sizes")
        shape.append(int(lengths.max(initial=0)))
        values = values.flatten()
    return np.asarray(values.to_numpy(zero_copy_only=False)).reshape(shape)


def fields_under(column: Any) -> dict[str, Any]:
    """The columns within nested structs, by their path. That of a plain column is ""."""
    if not pa.types.is_struct(column.type):
        return {"": column}
    return {
        f"{field.name}/{path}" if path else field.name: leaf
        for field, part in zip(column.type, column.flatten(), strict=True)
        for path, leaf in fields_under(part).items()
    }
