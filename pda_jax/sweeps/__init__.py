"""Grids of hyperparameters, and the choice among them without target labels."""
