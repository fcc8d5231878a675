"""The public interface of whichever tellwhy is imported, as plain data."""

import inspect

import typer

import tellwhy
from tellwhy.cli import app


def functions():
    """For each public function and method, each parameter's name, kind and default."""
    named = {name: getattr(tellwhy, name) for name in tellwhy.__all__}
    named |= {f"Model.{name}": value for name, value in inspect.getmembers(tellwhy.Model)}
    return {
        name: [str(p.replace(annotation=p.empty)) + f" {p.kind.name}" for p in _parameters(value)]
        for name, value in named.items()
        if "._" not in name
    }


def _parameters(value):
    return inspect.signature(value).parameters.values() if inspect.isfunction(value) else []


def commands(group=None, prefix=""):
    """For each command, its flags, and a number for each of its positional arguments."""
    found = {}
    for name, command in (group or typer.main.get_command(app)).commands.items():
        words = [word for p in command.params for word in (*p.opts, *p.secondary_opts)]
        flags = sorted(word for word in words if word.startswith("-"))
        found[prefix + name] = [*map(str, range(len(words) - len(flags))), *flags]
        if hasattr(command, "commands"):
            found |= commands(command, f"{prefix}{name} ")
    return found


def keys(settings):
    """Every dotted key that a file of these settings may hold."""
    schema = settings.model_json_schema()

    def below(node, prefix):
        if "$ref" in node:
            node = schema["$defs"][node["$ref"].rsplit("/", 1)[1]]
        for name, child in node.get("properties", {}).items():
            yield prefix + name
            yield from below(child, f"{prefix}{name}.")
        for child in (*node.get("anyOf", []), node.get("items"), node.get("additionalProperties")):
            if isinstance(child, dict):
                yield from below(child, prefix)

    return sorted(set(below(schema, "")))
