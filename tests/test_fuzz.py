import pytest

from tests.fuzz import EXAMPLES, survives


@pytest.mark.parametrize("target", EXAMPLES)
def test_each_example_gives_a_sound_result_or_a_refusal(target):
    target(EXAMPLES[target][0])  # this one is good, so the target's assertions are reached
    for text in EXAMPLES[target]:
        survives(target, text)
