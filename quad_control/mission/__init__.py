"""What to fly and when: take-off, the route, goals and landing."""
