# For ELV and ELV-EST with the linear predictor. Every trial reads the same prepared rows.
linear.penalty: {low: 0.01, high: 1.0, log: true}
self_training.share: [0.6, 0.8, 0.95]
