"""Wind models."""
