"""A program written against a release keeps working."""

import pytest

from tellwhy.config.distill import DistillRun
from tellwhy.config.elv import ElvRun
from tellwhy.config.quexent import QuexentRun
from tellwhy.data.task.definition import Task
from tests.formats import interface
from tests.formats.release import RELEASE, SECOND, recorded

RELEASES = {release.name: recorded("interface.json", release) for release in (RELEASE, SECOND)}


def each(kind):
    return [(release, name) for release, own in RELEASES.items() for name in own[kind]]


@pytest.mark.parametrize(("release", "name"), each("functions"))
def test_a_public_name_takes_the_arguments_that_it_took(release, name):
    then, now = RELEASES[release]["functions"][name], interface.functions()[name]
    positional = [one for one in then if "POSITIONAL" in one]
    assert now[: len(positional)] == positional
    assert set(then) <= set(now)
    assert all("=" in added or "*" in added for added in set(now) - set(then))


@pytest.mark.parametrize(("release", "name"), each("commands"))
def test_a_command_takes_the_arguments_and_flags_that_it_took(release, name):
    assert set(RELEASES[release]["commands"][name]) <= set(interface.commands()[name])


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize(
    ("name", "settings"),
    [("task", Task), ("quexent", QuexentRun), ("elv", ElvRun), ("distill", DistillRun)],
)
def test_a_file_takes_the_keys_that_it_took(release, name, settings):
    assert set(RELEASES[release]["keys"][name]) <= set(interface.keys(settings))
