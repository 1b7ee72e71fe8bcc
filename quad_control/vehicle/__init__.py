"""The rigid body, rotors, drag, on-board autopilot and sensors."""
