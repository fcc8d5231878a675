labels: [approve, decline]
target: decision
explanations:
  - If income is above 50000, it is usually approve.
  - If late payments is above 1, it is often decline.
