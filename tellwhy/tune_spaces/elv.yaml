predictor.training.learning_rate: {low: 1.0e-5, high: 3.0e-4, log: true}
predictor.training.batch_size: [16, 32, 64]
generator.training.learning_rate: {low: 1.0e-4, high: 2.0e-3, log: true}
retrieval.neighbours: [3, 5, 10, 20]
