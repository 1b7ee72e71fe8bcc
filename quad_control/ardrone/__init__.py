"""The Parrot AR.Drone 2.0 on the wire."""
