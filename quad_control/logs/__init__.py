"""Flight logs: MCAP in and out."""
