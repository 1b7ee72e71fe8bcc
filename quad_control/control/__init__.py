"""The control laws."""
