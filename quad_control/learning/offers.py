"""What the learner and the controller's node tell each other."""

from typing import Any, NamedTuple

SHAKE, TRIAL, EPISODE = "shake", "trial", "episode"


class Offer(NamedTuple):
    """On `policy`. It takes effect at its stamp, or for EPISODE when the simulator is next reset."""

    stamp: int
    action: str
    parameters: dict[str, Any]
    seconds: float = 0.0  # of the shake, or of the trial's verification
    strength: float = 0.0  # of the shake


class Answer(NamedTuple):
    """On `policy/answer`: an episode's gains are ready, or a trial is over."""

    stamp: int  # the offer's
    accepted: bool
    reason: str = ""
