"""Reading a YAML config, and wording its faults with their lines."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from retinaflow.errors import InputError, Problem, suggest

Model = TypeVar("Model", bound=BaseModel)
Keys = tuple[str | int, ...]
MAX_VALUES = 200_000


class _TextLoader(yaml.SafeLoader):
    """Keeps `007`, `NO` and `1e5` as typed. The settings convert what should be a number."""

    yaml_implicit_resolvers: ClassVar = {  # type: ignore[misc]
        first: [(tag, form) for tag, form in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


class ConfigText:
    """The values of one or more config files, later ones overriding, and where each key stands."""

    def __init__(
        self,
        files: Sequence[str | Path],
        overrides: dict[str, Any] | None = None,
        name: str = "the config",
    ) -> None:
        self.name = Path(files[-1]).name if files else name
        self.values: dict[str, Any] = {}
        self._places: dict[Keys, str] = {}
        for file in files:
            self.values = _merged(self.values, self._read(Path(file)))
        self.values = _merged(self.values, overrides or {})

    def where(self, *keys: str | int) -> str:
        """Such as "my.yaml, line 7 (studies.dr.tasks)"."""
        known = (keys[:length] for length in range(len(keys), 0, -1))
        place = next((self._places[path] for path in known if path in self._places), self.name)
        return f"{place} ({'.'.join(map(str, keys))})" if keys else place

    def parse(self, model: type[Model], *keys: str) -> Model:
        """The part under `keys` as `model`, or an InputError with all that is wrong with it."""
        part = self.values
        for key in keys:
            part = part[key]
        try:
            return model.model_validate(part)
        except ValidationError as invalid:
            problems: dict[str, Problem] = {}
            for error in invalid.errors():
                path = _written_keys(part, error["loc"], error["type"] == "missing")
                where = self.where(*keys, *path)
                problems.setdefault(where, Problem(where, *_wording(error, model, path)))
            raise InputError(*problems.values()) from None

    def _read(self, file: Path) -> dict[str, Any]:
        try:
            text = file.read_bytes()
            for count, (keys, line) in enumerate(self._walk(yaml.compose(text, _TextLoader), ())):
                self._places[keys] = f"{file.name}, line {line}"
                if count > MAX_VALUES or len(keys) > 20:
                    what = f"has over {MAX_VALUES:,} values, or contains itself"
                    raise InputError(Problem(file.name, what, "Shorten it"))
            values = yaml.load(text, _TextLoader)
        except OSError as error:
            raise InputError(Problem(str(file), str(error.strerror), "Check the path")) from None
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            where = f"{file.name}, line {mark.line + 1}" if mark else file.name
            what = f"is not valid YAML: {getattr(error, 'problem', 'it is not UTF-8 text')}"
            remedy = (
                "Indent with spaces, close each bracket, and quote text that starts with { or *"
            )
            raise InputError(Problem(where, what, remedy)) from None
        if not isinstance(values, dict):
            raise InputError(Problem(file.name, "holds no settings", "See `retinaflow init`"))
        return values

    def _walk(self, node: yaml.Node | None, keys: Keys) -> Iterator[tuple[Keys, int]]:
        children: dict[str | int, tuple[yaml.Node, yaml.Node]] = {}
        if isinstance(node, yaml.SequenceNode):
            children = {number: (item, item) for number, item in enumerate(node.value)}
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                if str(key.value) in children:  # YAML would keep the last one, in silence
                    where = f"{self.name}, line {key.start_mark.line + 1}"
                    raise InputError(Problem(where, f"'{key.value}' is given twice", "Keep one"))
                children[str(key.value)] = key, value
        for name, (key, value) in children.items():
            yield (*keys, name), key.start_mark.line + 1
            yield from self._walk(value, (*keys, name))


def read_settings(pairs: Iterable[str]) -> dict[str, object]:
    """From KEY=VALUE on a command line. A value in brackets is YAML, and a.b is the key b of a."""
    settings: dict[str, object] = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        try:
            value = yaml.load(text, _TextLoader) if text.startswith(("[", "{")) else text
        except yaml.YAMLError:
            value = None
        if not (key and equals) or value is None:
            remedy = "Write it as fov_mm=3, or as 'rings={widths: [25, 50]}'"
            raise InputError(Problem("--set", f"'{pair}' is not KEY=VALUE", remedy))
        for name in reversed(key.split(".")):
            value = {name: value}
        settings = _merged(settings, value)
    return settings


def _merged(base: Any, update: Any) -> Any:
    if isinstance(base, dict) and isinstance(update, dict):
        return base | {key: _merged(base.get(key), value) for key, value in update.items()}
    return update


def _written_keys(values: Any, location: Keys, missing: bool) -> Keys:
    """Pydantic's location without the names that it gives to the branches of a union."""
    keys = []
    for key in location:
        options = range(len(values)) if isinstance(values, list) else values
        if isinstance(values, list | dict) and key in options:
            keys.append(key)
            values = values[key]  # type: ignore[index]
    return (*keys, location[-1]) if missing else tuple(keys)


def _wording(error: Any, model: type[BaseModel], keys: Keys) -> tuple[str, str]:
    if error["type"] == "extra_forbidden":
        return "unknown key", suggest(str(keys[-1]), _known_keys(model, keys[:-1]))
    if error["type"] == "missing":
        return "this is missing", "Add it"
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    message = message.split(" or instance of")[0].replace(
        "a valid dictionary", "`key: value` pairs"
    )
    shown = f"'{error['input']}'" if isinstance(error["input"], str | int | float) else "this"
    return f"{shown} cannot be used: {message.rstrip('.')}", "Correct it"


def _known_keys(model: type[BaseModel], keys: Keys) -> list[str]:
    for key in keys:
        if key in model.model_fields:
            model = next(_models_in(model.model_fields[str(key)].annotation), model)
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)
