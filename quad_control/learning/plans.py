"""From the learner's settings to the problem that a search solves: a checkpoint with no episodes yet."""

from pathlib import Path
from typing import Any

from quad_control.core.errors import InputError
from quad_control.core.parameters import updated, values
from quad_control.identify.model import Identified
from quad_control.learning.algorithms import anchored
from quad_control.learning.checkpoint import Checkpoint, read_checkpoint
from quad_control.learning.policies import Policy, make_policy, own_policy
from quad_control.learning.policy_file import (
    is_for,
    label,
)
from quad_control.learning.pupil import Pupil
from quad_control.learning.settings import LearnerSettings
from quad_control.vehicle.airframe import Airframe

MODEL_EPISODES, UNCOMPILED_EPISODES, LOOP_EPISODES = 1536, 64, 40


def _plan(
    settings: LearnerSettings, seed: int, pupil: Pupil, episodes: int, start: Any, plant: Airframe
) -> Checkpoint:
    return Checkpoint(
        anchored(settings.algorithm),
        settings.policy,
        settings.episodes or episodes,
        seed,
        settings.in_loop,
        label(pupil.vehicle, plant, settings.in_loop),
        values(start),
        controller=pupil.own.name if pupil.own else "",
    )


def plan_in_loop(settings: LearnerSettings, seed: int, pupil: Pupil) -> Checkpoint:
    return _plan(settings, seed, pupil, LOOP_EPISODES, pupil.flown, pupil.believed.airframe)


def plan_on_model(settings: LearnerSettings, seed: int, pupil: Pupil, model: Identified) -> Checkpoint:
    """Constant gains start from our defaults for the model. The paper's policies build on those that flew."""
    start = pupil.flown if settings.policy == "mass" else pupil.default(model.airframe)
    if settings.policy == "schedule":
        start = pupil.flown._replace(model=start.model)
    episodes = UNCOMPILED_EPISODES if pupil.own else MODEL_EPISODES
    return _plan(settings, seed, pupil, episodes, start, model.airframe)._replace(model=model.record())


def plan_resumed(settings: LearnerSettings, pupil: Pupil) -> Checkpoint:
    """`episodes` counts those already scored."""
    plan = read_checkpoint(Path(settings.resume))
    if not is_for(plan.learned_for, pupil.vehicle) or plan.controller != (
        pupil.own.name if pupil.own else ""
    ):
        raise InputError(
            f"{settings.resume}: was learned for {plan.controller or 'backstepping'} with {plan.learned_for}"
        )
    return plan._replace(episodes=max(settings.episodes or plan.episodes, len(plan.rewards) - 1))


def policy_of(plan: Checkpoint, pupil: Pupil) -> Policy:
    default = pupil.default(
        Identified.of_record(plan.model).airframe if plan.model else pupil.believed.airframe
    )
    start = updated(default, plan.start)
    return own_policy(start) if pupil.own else make_policy(plan.policy, start, default, drifts=plan.in_loop)
