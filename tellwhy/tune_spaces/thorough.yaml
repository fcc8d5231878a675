# Every trial reads the same prepared rows, and learns from the same answers.
predictor.training.learning_rate: {low: 1.0e-5, high: 1.0e-4, log: true}
predictor.training.head_learning_rate: {low: 2.0e-4, high: 5.0e-3, log: true}
self_training.threshold: {low: 0.0, high: 0.9}
