from hypothesis import given
from hypothesis import strategies as st

from quad_control.logs.clock import Entry, LogClock

SECOND, UNIX = 10**9, 1_800_000_000 * 10**9


def clock_and_log(start=None):
    log = []
    return LogClock(lambda entry, time: log.append((entry.topic, time)), start), log


@given(st.lists(st.tuples(st.sampled_from(["events", "path"]), st.sampled_from([None, 0, 5, 2 * UNIX]))))
def test_stamps_from_before_the_first_status_or_from_another_clock_are_logged_within_the_flight(sent):
    clock, log = clock_and_log()
    clock.on_status(0)
    for number, (topic, stamp) in enumerate([("odom", UNIX - 1000), *sent]):
        clock.add(Entry(topic, "", b"", stamp))
        if number >= 2:
            clock.on_status(UNIX + number)
    clock.on_status(UNIX + SECOND)
    clock.close()
    assert [topic for topic, _ in log] == ["odom", *(topic for topic, _ in sent)]
    assert all(UNIX - 1000 <= time <= UNIX + SECOND for _, time in log)


@given(st.permutations(["wind_estimate", "mass_estimate"] * 3))
def test_the_mass_estimate_gets_the_time_of_the_wind_estimate_in_any_order_of_arrival(topics):
    (clock, log), stamps = clock_and_log(0), iter([10, 20, 30])
    for topic in topics:
        clock.add(Entry(topic, "", b"", next(stamps) if topic == "wind_estimate" else None), paired=True)
    assert [time for topic, time in log if topic == "mass_estimate"] == [10, 20, 30]


def test_a_flight_whose_clock_never_ran_loses_no_message():
    clock, log = clock_and_log()
    clock.add(Entry("events", "", b"", 0))
    clock.close()
    assert log == [("events", 0)]
