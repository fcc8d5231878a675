# A task for loans.csv.
#   tellwhy predict examples/loans.csv -o labelled.csv --task examples/loans.yaml --explain
labels: [approve, decline]
target: decision
default: decline
explanations:
  - Applicants with an income above 50,000 are usually approved.
  - We decline anyone whose debt ratio is over 40% unless they work full-time.
