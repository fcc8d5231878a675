"""The rules of rules.py in plain Arrow: python by_hand.py INPUT.parquet OUTPUT.parquet"""

import sys

import pyarrow.compute as pc
import pyarrow.parquet as pq

table = pq.read_table(sys.argv[1])
votes = [
    (pc.greater(table["income"], 50_000), 0.6),
    (pc.and_(pc.greater(table["debt"], 40_000), pc.not_equal(table["job"], "salaried")), -1.0),
    (pc.less(table["age"], 21), -0.4),
    (pc.and_(pc.greater_equal(table["score"], 700), pc.equal(table["late_payments"], 0)), 0.96),
    (pc.or_(pc.equal(table["job"], "student"), pc.equal(table["job"], "unemployed")), -0.76),
]
score = 0.0
for holds, strength in votes:
    failing = 1 / sum((other > 0) == (strength > 0) for _, other in votes)
    score = pc.add(score, pc.if_else(holds, 2 * strength, -failing * strength))
approve = pc.divide(1.0, pc.add(1.0, pc.exp(pc.negate(score))))
decline = pc.subtract(1.0, approve)
results = {
    "prediction": pc.if_else(pc.greater_equal(approve, 0.5), "approve", "decline"),
    "confidence": pc.max_element_wise(approve, decline),
    "p_approve": approve,
    "p_decline": decline,
}
for name, column in results.items():
    table = table.append_column(name, column)
pq.write_table(table, sys.argv[2])
