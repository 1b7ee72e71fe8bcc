"""A node's parameter table as ROS parameters."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter as RosParameter

from quad_control.core.errors import InputError
from quad_control.core.parameter_files import NOT_OURS
from quad_control.core.parameters import Parameter, checked, describe, updated, values
from quad_control.stack.session import PREFIX, Session
from quad_control.stack.settings import Settings, changed, configure

Veto = Callable[[Settings, Collection[str]], str]  # (the settings to be, the names given) -> why not


def _descriptor(parameter: Parameter, read_only: bool = False) -> ParameterDescriptor:
    kind, spec, _ = parameter
    limits = [f"one of: {', '.join(spec.choices)}"] * bool(spec.choices) + ["set at start only"] * spec.fixed
    description = spec.description + (f" ({spec.unit})" if spec.unit else "")
    descriptor = ParameterDescriptor(
        description=description, additional_constraints="; ".join(limits), read_only=read_only
    )
    if kind is float and math.isfinite(spec.low):
        descriptor.floating_point_range = [
            FloatingPointRange(from_value=float(spec.low), to_value=float(spec.high))
        ]
    elif kind is int:
        descriptor.integer_range = [IntegerRange(from_value=int(spec.low), to_value=int(spec.high))]
    return descriptor


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, tuple) else value


class Parameters:
    """`on_change(changes, by_user)` is called between ticks, with what has changed."""

    def __init__(self, ros: Any, name: str, on_change: Callable[[dict[str, Any], bool], None]) -> None:
        given = {key: parameter.value for key, parameter in ros._parameter_overrides.items()}
        shared = {key.removeprefix(PREFIX): value for key, value in given.items() if key.startswith(PREFIX)}
        self.session = updated(Session(), shared)
        self.settings = configure(
            name, self.session, {key: value for key, value in given.items() if not key.startswith(NOT_OURS)}
        )
        self._ros, self._on_change, self._by_user = ros, on_change, True
        self._objection, self._vetoed = "", False
        self._veto: Veto = lambda after, names: ""
        self._table = describe(type(self.settings.common)) | describe(type(self.settings.own))
        declared = [
            (key, _plain(value), _descriptor(self._table[key]))
            for key, value in self.settings.values().items()
        ]
        declared += [
            (PREFIX + key, _plain(value), _descriptor(describe(Session)[key], True))
            for key, value in values(self.session).items()
        ]
        ros.declare_parameters("", declared, ignore_override=True)
        ros.add_pre_set_parameters_callback(self._coerce)
        ros.add_on_set_parameters_callback(self._check)
        ros.add_post_set_parameters_callback(self._apply)

    def review_with(self, veto: Veto, before_request: Callable[[], None]) -> None:
        """Let `veto` refuse changes, and take the node's own parameters in one request as one change.

        `ros2 param load` sends a file as one request, whose parameters rclpy would set one at a time. Half
        of a good set of gains can be unstable, and half of a refused one must not fly.
        """
        self._veto = veto
        service = next(service for service in self._ros.services if service.srv_type is SetParameters)
        one_at_a_time = service.callback
        own = {name for name, entry in describe(type(self.settings.own)).items() if not entry.spec.fixed}

        def set_together(request: Any, response: Any) -> Any:
            before_request()
            others = SetParameters.Request(parameters=[p for p in request.parameters if p.name not in own])
            results = iter(one_at_a_time(others, SetParameters.Response()).results)
            together = [RosParameter.from_parameter_msg(p) for p in request.parameters if p.name in own]
            result = self._ros.set_parameters_atomically(together) if together else None
            response.results = [result if p.name in own else next(results) for p in request.parameters]
            return response

        service.callback = set_together

    def set(self, changes: Mapping[str, Any]) -> None:
        """A change that the node makes itself. Whoever vetoes one says so."""
        self._by_user = False
        try:
            result = self._ros.set_parameters_atomically(
                [RosParameter(key.lower(), value=_plain(value)) for key, value in changes.items()]
            )
        finally:
            self._by_user = True
        if not (result.successful or self._vetoed):
            raise InputError(result.reason)

    def _ours(self, parameters: list[RosParameter]) -> dict[str, Any]:
        return {parameter.name: parameter.value for parameter in parameters if parameter.name in self._table}

    def _coerce(self, parameters: list[RosParameter]) -> list[RosParameter]:
        """rclpy refuses `2` and `1e-3` for a float. This also adds the changes that others imply."""
        coerced = {parameter.name: parameter for parameter in parameters}
        self._objection, self._vetoed = "", False
        try:
            given = {key: checked(key, self._table[key], raw) for key, raw in self._ours(parameters).items()}
            coerced |= {key: RosParameter(key, value=_plain(value)) for key, value in given.items()}
            settings = changed(self.settings, given, running=True)
            if why := self._veto(settings, given):
                self._vetoed = True
                raise InputError(why)
            before, after = self.settings.values(), settings.values()
            coerced |= {
                key: RosParameter(key, value=_plain(value))
                for key, value in after.items()
                if value != before[key]
            }
        except InputError as error:
            # This callback cannot refuse, and rclpy's own reasons say less: let `_check` see a harmless set.
            self._objection = str(error)
            return [self._ros.get_parameter("format_version")]
        return list(coerced.values())

    def _check(self, parameters: list[RosParameter]) -> SetParametersResult:
        return SetParametersResult(successful=not self._objection, reason=self._objection)

    def _apply(self, parameters: list[RosParameter]) -> None:
        before, self.settings = self.settings.values(), changed(self.settings, self._ours(parameters))
        if changes := {key: value for key, value in self.settings.values().items() if value != before[key]}:
            self._on_change(changes, self._by_user)
