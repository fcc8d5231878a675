"""A program written against a release keeps working."""

import pytest

from tellwhy.config.distill import DistillRun
from tellwhy.config.elv import ElvRun
from tellwhy.config.quexent import QuexentRun
from tellwhy.data.task.definition import Task
from tests.formats import interface
from tests.formats.release import recorded

RELEASED = recorded("interface.json")


@pytest.mark.parametrize("name", RELEASED["functions"])
def test_a_public_name_takes_the_arguments_that_it_took(name):
    then, now = RELEASED["functions"][name], interface.functions()[name]
    positional = [each for each in then if "POSITIONAL" in each]
    assert now[: len(positional)] == positional
    assert set(then) <= set(now)
    assert all("=" in added or "*" in added for added in set(now) - set(then))


@pytest.mark.parametrize("name", RELEASED["commands"])
def test_a_command_takes_the_arguments_and_flags_that_it_took(name):
    assert set(RELEASED["commands"][name]) <= set(interface.commands()[name])


@pytest.mark.parametrize(
    ("name", "settings"),
    [("task", Task), ("quexent", QuexentRun), ("elv", ElvRun), ("distill", DistillRun)],
)
def test_a_file_takes_the_keys_that_it_took(name, settings):
    assert set(RELEASED["keys"][name]) <= set(interface.keys(settings))
