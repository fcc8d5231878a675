training.learning_rate: {low: 5.0e-6, high: 2.0e-4, log: true}
training.batch_size: [8, 16, 32]
quantifiers.learning_rate: {low: 0.003, high: 0.3, log: true}
# λ. Searched only if quantifiers.values is ordinal, as nothing else uses it.
quantifiers.ranking_weight: {low: 0.001, high: 10.0, log: true}
