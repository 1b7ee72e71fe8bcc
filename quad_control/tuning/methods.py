"""From `method` to a tuner."""

from quad_control.control.trial import Trial
from quad_control.tuning.once import Once
from quad_control.tuning.online import Online
from quad_control.tuning.settings import PidSettings
from quad_control.tuning.tuner import Tuner
from quad_control.tuning.worker import Jobs


def make_tuner(settings: PidSettings, trial: Trial, jobs: Jobs) -> Tuner:
    return (Online if settings.method == "online" else Once)(settings, trial, jobs)
