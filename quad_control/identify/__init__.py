"""Models fitted to flight data, for the tuner and the learner."""
