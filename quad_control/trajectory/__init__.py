"""References: shapes, file readers and smoothing."""
