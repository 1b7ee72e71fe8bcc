import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from transforms3d.euler import quat2euler

from quad_control.core import euler, scalar, vectors
from quad_control.core.kernel import KERNELS
from quad_control.core.noise import normal3

numbers = st.floats(-50, 50)
triples = st.tuples(numbers, numbers, numbers)
attitudes = st.tuples(st.floats(-3, 3), st.floats(-1.4, 1.4), st.floats(-3, 3)).map(
    lambda angles: Rotation.from_euler("xyz", angles)
)


@given(numbers, numbers)
def test_compiled_polynomials_agree_with_the_c_library(a, b):
    if math.hypot(a, b) > 1e-100:
        assert KERNELS[scalar.atan2](a, b) == pytest.approx(math.atan2(a, b), abs=1e-11)
    assert KERNELS[scalar.decay](abs(a)) == pytest.approx(math.exp(-abs(a)), abs=1e-12)
    assert KERNELS[scalar.sincos](a) == pytest.approx((math.sin(a), math.cos(a)), abs=1e-11)


@given(numbers)
def test_wrap_keeps_the_direction(angle):
    wrapped = scalar.wrap(angle)
    assert abs(wrapped) <= math.pi + 1e-12
    assert (math.sin(wrapped), math.cos(wrapped)) == pytest.approx(
        (math.sin(angle), math.cos(angle)), abs=1e-12
    )


@given(attitudes, triples)
def test_rotations_agree_with_scipy(attitude, v):
    q = tuple(attitude.as_quat())
    assert vectors.rotate(q, v) == pytest.approx(attitude.apply(v), abs=1e-10)
    assert vectors.unrotate(q, v) == pytest.approx(attitude.inv().apply(v), abs=1e-10)
    assert vectors.up_axis(q) == pytest.approx(attitude.apply([0, 0, 1]), abs=1e-12)


@given(attitudes)
def test_euler_angles_are_those_of_tf_transformations(attitude):
    x, y, z, w = q = tuple(attitude.as_quat())
    assert euler.euler_angles(q, euler.tilt_of(q)) == pytest.approx(quat2euler((w, x, y, z)), abs=1e-9)


@given(attitudes, triples, triples)
def test_euler_rates_are_the_derivative_of_the_angles(attitude, rates, other):
    tilt, dt = euler.tilt_of(tuple(attitude.as_quat())), 1e-7
    later, earlier = (attitude * Rotation.from_rotvec(np.multiply(rates, sign * dt)) for sign in (1, -1))
    found = euler.to_euler_rates(tilt, rates)
    assert found == pytest.approx((later.as_euler("xyz") - earlier.as_euler("xyz")) / (2 * dt), abs=1e-4)
    assert euler.to_body_rates(tilt, found) == pytest.approx(rates, abs=1e-9)
    assert np.dot(found, other) == pytest.approx(np.dot(rates, euler.transposed_rates(tilt, other)), abs=1e-7)


def test_noise_is_white_with_unit_variance_and_differs_by_seed():
    first, second = (np.array([normal3(seed, 0, tick) for tick in range(20_000)]) for seed in (0, 1))
    assert first.mean() == pytest.approx(0, abs=0.02)
    columns = np.column_stack([first[1:], first[:-1], second[1:]])
    assert np.cov(columns.T) == pytest.approx(np.eye(9), abs=0.04)
