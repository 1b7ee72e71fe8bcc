"""Tuning the PID in flight: by gradient descent through a fitted model, and by two baselines."""
