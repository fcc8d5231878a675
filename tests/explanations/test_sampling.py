import numpy as np
import pyarrow as pa

from tellwhy.explanations.table.sampling import even_sample, row_hashes, spaced


def test_the_sample_is_at_even_steps_through_the_rows_sorted_by_hash():
    table = pa.table({"n": np.random.default_rng(0).zipf(1.2, 20_000)})
    expected = table.take(np.argsort(row_hashes(table))[spaced(len(table), 500)])
    assert even_sample(lambda: [table[:7000], table[7000:]], 500) == expected
