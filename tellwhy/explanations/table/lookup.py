"""A column's cells, where some rows give `order.total` as a key and others nest it in `order`."""

import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io.columns import common_type, conform, find_column
from tellwhy.explanations.table import cells
from tellwhy.explanations.table.nesting import column_at


def cells_under(table: pa.Table, name: str) -> pa.Array | None:
    """Each row's cell under the flat key, or else under the nested one, if the table has either."""
    flat = column_at(table, name)
    if flat is None or "." not in name or not flat.null_count:
        return flat
    key = find_column(table.schema, name)
    if key is None or (nested := column_at(table.drop_columns(key), name)) is None:
        return flat
    schema = pa.schema(dict.fromkeys(["flat", "nested"], common_type(flat.type, nested.type)))
    return cells.flat(pc.coalesce(*conform(pa.table([flat, nested], schema.names), schema).columns))


def with_flat_keys_filled(table: pa.Table) -> pa.Table:
    for at, name in enumerate(table.column_names):
        if "." in name:
            table = table.set_column(at, name, cells_under(table, name))
    return table
