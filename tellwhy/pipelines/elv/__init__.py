"""ELV and ELV-EST: explanations as latent variables, and self-training with them."""
