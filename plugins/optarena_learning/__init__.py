"""What the learned optimizers share: weights files, training plumbing and generated functions."""
