# Short lists, so that trials often differ in T alone, and share all that comes before the pool.
predictor.training.learning_rate: [3.0e-5, 1.0e-4, 2.0e-4]
predictor.training.batch_size: [16, 32]
generator.training.learning_rate: [3.0e-4, 7.0e-4]
retrieval.neighbours: [5, 10]
self_training.threshold: {low: 0.4, high: 0.98}
