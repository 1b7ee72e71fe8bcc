"""Sweeps, and the reproductions of the papers."""
