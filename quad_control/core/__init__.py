"""The kernel decorator, vector maths, parameter tables and file plumbing."""
