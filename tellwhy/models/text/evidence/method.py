"""The numbers that shape a text model's scores. They are the same for every task.

`python -m benchmarks.ablation` shows what each one is worth.
"""

from dataclasses import dataclass


@dataclass
class Method:
    # A label that scores high on most texts is common, or has a vague description. This part of
    # its mean score is put down to the wording, and taken off.
    centring: float = 0.5
    # The weight of similarity once a learner or the reader stands beside it, as a part of its own.
    similarity_beside_others: float = 0.35
    # The weight of the reader's log-odds, which are surer than it is right.
    reader: float = 0.4
    # The power of the estimated shares in a decision. At 1 they would feed on their own errors.
    prior_power: float = 0.6
    # How uneven the shares must be for all of that power: 1 less their entropy, as a part of its
    # most. A little unevenness is as often two labels that are mistaken for each other.
    unevenness: float = 0.3
    # A training row's weight is its label's size to the minus this. At 1 all labels weigh the same.
    balance: float = 0.5
    # The part of a target that goes to the other labels, as labels and pseudo-labels are noisy.
    smoothing: float = 0.1
    # The surest part of each label's rows, with which self-training begins.
    first_share: float = 0.2


METHOD = Method()
LEAST_ROWS = 20  # fewer say too little of other rows, and nothing is taken from them
