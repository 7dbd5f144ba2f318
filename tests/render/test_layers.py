import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from routeq.render import layers, units


def test_numbers_are_packed_as_protocol_buffers_pack_signed_ones():
    packed = base64.b64decode(layers.pack([0, -1, 1, 75, -(2**27)]))
    assert packed == bytes.fromhex("00 01 02 9601 ffffff7f")


@given(st.floats(1e-6, 1e9), st.floats(0, 1), st.booleans())
def test_a_value_gets_the_colour_of_its_band(highest, share, seconds):
    key, value = layers.bands(highest, seconds=seconds), highest * share
    band = key.colors.index(key.of(value))
    assert key.limits[band] <= value <= key.limits[band + 1] * (1 + 1e-12)


def test_bands_of_time_are_round_in_minutes():
    legend = layers.bands(1500, units.duration, seconds=True).legend()
    assert [words for _, words in legend] == [f"up to {m} min" for m in (5, 10, 15, 20, 25)]


@pytest.mark.parametrize(
    ("words", "value", "expected"),
    [
        (units.distance, 8.66, "8.7 m"),
        (units.distance, 999.7, "1 km"),
        (units.distance, 3900, "3.9 km"),
        (units.distance, 12_345_678, "12,345.7 km"),
        (units.distance, None, units.UNKNOWN),
        (units.duration, 59.7, "1 min"),
        (units.duration, 281, "4 min 41 s"),
        (units.duration, 7199, "2 h"),
        (units.duration, float("inf"), units.UNKNOWN),
    ],
)
def test_units(words, value, expected):
    assert words(value) == expected
