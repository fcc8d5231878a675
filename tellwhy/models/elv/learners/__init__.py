"""What is trained on labels and pseudo-labels: a linear model, or a fine-tuned encoder."""
