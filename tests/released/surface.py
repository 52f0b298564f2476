"""The names, commands and settings that the imported `probe_assets` offers, as plain data."""

import enum
import inspect
import json

from typer.main import get_command

import probe_assets
from probe_assets.cli.main import make_app
from probe_assets.settings.root import Settings

REQUIRED = "<required>"


def offered():
    names = {name: _describe(getattr(probe_assets, name)) for name in probe_assets.__all__}
    commands = {name: _command(one) for name, one in get_command(make_app()).commands.items()}
    schema = Settings.model_json_schema()
    settings = dict(_settings(schema, schema["$defs"]))
    surface = {"names": names, "commands": commands, "settings": settings}
    return json.loads(json.dumps(surface, default=str))


def _describe(value):
    if not inspect.isclass(value):
        return _signature(value)
    if issubclass(value, enum.Enum):
        return {"members": {member.name: member.value for member in value}}
    methods = {
        name: _signature(method)
        for name, method in inspect.getmembers(value, inspect.isfunction)
        if not name.startswith("_")
    }
    return _signature(value) | {"methods": methods}


def _signature(function):
    parameters = {}
    for place, one in enumerate(inspect.signature(function).parameters.values()):
        parameters[one.name] = {"default": REQUIRED if one.default is one.empty else one.default}
        if one.kind is not one.KEYWORD_ONLY:
            parameters[one.name]["place"] = place
    return {"parameters": parameters}


def _command(command):
    parameters = {}
    arguments = [one for one in command.params if one.param_type_name == "argument"]
    for one in command.params:
        default = {"default": REQUIRED if one.required else one.default}
        if one in arguments:
            parameters[f"argument {arguments.index(one) + 1}"] = default
        else:
            form = {"takes_value": not one.is_flag, "repeats": one.multiple}
            parameters |= dict.fromkeys(one.opts, default | form)
    return {"parameters": parameters}


def _settings(section, definitions, prefix=""):
    for key, field in section["properties"].items():
        forms, inner = field.get("anyOf", [field]), f"{prefix}{key}."
        by_name = [*field.get("patternProperties", {}).values(), field.get("additionalProperties")]
        if named := [form for form in by_name if isinstance(form, dict) and "$ref" in form]:
            forms, inner = named, f"{inner}NAME."
        if nested := [form["$ref"].rpartition("/")[2] for form in forms if "$ref" in form]:
            yield from _settings(definitions[nested[0]], definitions, inner)
        else:
            choices = {choice: True for form in forms for choice in form.get("enum", ())}
            default = REQUIRED if key in section.get("required", ()) else field.get("default")
            yield prefix + key, {"default": default} | ({"choices": choices} if choices else {})
