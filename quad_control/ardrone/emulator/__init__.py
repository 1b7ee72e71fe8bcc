"""A simulated AR.Drone 2.0 that speaks the real protocol, on loopback only."""

from quad_control.ardrone.emulator.server import Emulator
from quad_control.ardrone.emulator.settings import EmulatorSettings

__all__ = ["Emulator", "EmulatorSettings"]
