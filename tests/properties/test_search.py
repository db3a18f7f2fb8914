"""The command that tries fresh seeds."""

from click.testing import CliRunner

from tests.properties.__main__ import main
from tests.properties.seeds import PROPERTIES


def no_seed_is_a_multiple_of_seven(seed):
    assert seed % 7, "a multiple of seven"


def run(monkeypatch, *arguments):
    monkeypatch.setitem(PROPERTIES, no_seed_is_a_multiple_of_seven, lambda seed: True)
    return CliRunner().invoke(main, [*arguments, "--only", "multiple_of_seven"])


def test_a_failing_seed_is_printed_with_a_command_that_repeats_it(monkeypatch):
    found = run(monkeypatch, "14", "--seconds", "0")
    assert found.exit_code == 1
    arguments = found.output.splitlines()[0].partition("python -m tests.properties ")[2].split()

    repeated = run(monkeypatch, *arguments)

    assert repeated.exit_code == 1
    assert "AssertionError: a multiple of seven" in repeated.output


def test_a_search_that_finds_nothing_says_what_it_tried(monkeypatch):
    result = run(monkeypatch, "15", "--seconds", "0")
    assert (result.exit_code, result.output) == (0, "0 of 1 seeds failed, from 15 to 15.\n")
