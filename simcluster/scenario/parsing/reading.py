"""Read sections of settings by their declarations, collecting every problem with its line.

Pydantic does the validation, by a schema that is made here from the declarations.
"""

from collections.abc import Hashable, Mapping
from functools import cache
from types import SimpleNamespace
from typing import Any, cast

from pydantic_core import CoreSchema, SchemaValidator, ValidationError, core_schema

from simcluster.errors import InputError, Problem
from simcluster.scenario.model import SHARED_SECTIONS, Scenario
from simcluster.scenario.model.declaration import (
    REQUIRED,
    Key,
    Listed,
    Many,
    Model,
    Shape,
    child,
    shape_at,
    shape_for,
)
from simcluster.scenario.model.tree import (
    Items,
    KeyPath,
    Place,
    Section,
    Tree,
    dotted,
    find,
    place_of,
)
from simcluster.scenario.model.values import Value
from simcluster.scenario.parsing.document import Default
from simcluster.units import either, printable, quoted


class Reader:
    """Reader of one variant's settings, which collects problems instead of raising them."""

    def __init__(self, tree: Section, origin: Place) -> None:
        self.tree = tree
        self.origin = origin
        self.problems: list[Problem] = []
        self.bad_values: list[Problem] = []
        """Problems that lie in a single value, which no policy or sweep could put right."""
        self.defaults: list[Default] = []
        """Defaults that have been used for values that the settings leave out."""

    def refuse(self, path: KeyPath, cause: str, hint: str, code: str = "") -> None:
        """Record a problem with a key, under the file and line where that key is written."""
        path = self._as_written(path)
        place = place_of(self.tree, path, self.origin)
        key = printable(dotted(path))
        self.problems.append(Problem(printable(cause), printable(hint), key, *place, code))

    def read(self, shape: Shape, path: KeyPath, tree: Tree) -> Any:
        """Return a section's keys as attributes in base units, or None if any of them is invalid.

        The sections inside it are already models. The caller makes this one's with `from_keys`.
        The attribute `given` names the keys that were written.
        """
        before = len(self.problems)
        try:
            given: Any = {} if tree is None else self._given(tree, shape, path)
            keys = _validator(cast(Hashable, shape)).validate_python(given)
        except ValidationError as error:
            for detail in error.errors(include_url=False):
                self._explain(detail, shape, path, tree)
            return None
        if isinstance(shape, type):
            keys.given = given.keys()
        return keys if len(self.problems) == before else None

    def entries(self, section: str, shape: Shape | None = None) -> dict[str, Tree]:
        """Return the settings under each name in a top-level section such as `failures`."""
        tree, shape = self.tree.get(section), shape or child(Scenario, section)
        if tree is not None and not isinstance(tree, Section):
            self._wrong_form(tree, shape, (section,))
        if not isinstance(tree, Section) or self._too_many(tree, shape, (section,)):
            return {}
        return {name: entry for name, entry in tree.items() if entry is not None}

    def _given(self, tree: Tree, shape: Shape | None, path: KeyPath) -> Any:
        """Return the tree with nulls dropped and shorthand expanded, reporting keys that clash."""
        if isinstance(shape, Value):
            return tree
        shape = shape_for(tree, shape)
        if self._too_many(tree, shape, path):
            # One item stays, so that the list is not also reported as empty.
            tree = Items(tree.entries()[:1]) if isinstance(tree, Items) else Section()
        if isinstance(tree, Items) and isinstance(shape, Listed):
            return [self._given(item, shape.item, (*path, i)) for i, item in enumerate(tree)]
        if isinstance(shape, type) and shape.shorthand and isinstance(tree, str):
            given = {shape.shorthand: tree}
        elif isinstance(tree, Section) and not isinstance(shape, Listed):
            given = {key: value for key, value in tree.items() if value is not None}
        else:
            return tree
        if isinstance(shape, type):
            self._check_together(given, shape, path)
            self._refuse_names(given, shape, path)
        return {key: self._given(v, child(shape, key), (*path, key)) for key, v in given.items()}

    def _too_many(self, tree: Tree, shape: Shape | None, path: KeyPath) -> bool:
        if isinstance(shape, Many) and isinstance(tree, Section | Items) and len(tree) > shape.most:
            hints = {"events": "put them in a log", "values": "keep an even sample of them"}
            hint = hints.get(str(path[-1]), "combine some, or leave some out")
            self.refuse(path, f"there are {len(tree):,}, and the limit is {shape.most:,}", hint)
            return True
        return False

    def _check_together(self, given: Mapping[str, Tree], shape: type[Model], path: KeyPath) -> None:
        """Report keys that exclude one another, that are missing, or that would have no effect."""
        for group in shape.alternatives:
            if len(chosen := [key for key in given if key in group]) > 1:
                hint = f"keep one of {either(group)}"
                self.refuse((*path, chosen[1]), f"it cannot be given with {chosen[0]}", hint)
        if shape.needs_alternative and given.keys().isdisjoint(group := shape.alternatives[0]):
            self.refuse(path, f"it needs {either(group)}", "give one of them")
            return
        choice, covered = shape.choice_in(given), set(given)
        for name in shape.choices.get(choice or "", ()):
            key = shape.declared[name]
            if key.default is None and covered.isdisjoint({name, *key.rivals}):
                self.refuse(path, f"{choice} needs {name}", f"add {name}: {_wanted(key.shape)}")
                covered.add(name)
        for name in filter(shape.inapplicable(given).__contains__, given):
            if choice:
                users = either(each for each, keys in shape.choices.items() if name in keys)
                cause = f"it would be ignored with {shape.chooser} {choice}"
                self.refuse((*path, name), cause, f"remove it, or write {shape.chooser}: {users}")
            else:
                cause = f"it would be ignored without {either(shape.needs[name])}"
                self.refuse((*path, name), cause, "remove it")

    def _refuse_names(self, given: dict[str, Any], shape: type[Model], path: KeyPath) -> None:
        """Report and drop list items picked by name, which only an override may do."""
        for name in [name for name in given if name not in shape.declared and shape.listed]:
            del given[name]
            hint = f"write several as a list, as in {path[-1]}: [{{name: {name}, ...}}, ...]"
            self.refuse((*path, name), "unknown key", hint)

    def _explain(self, detail: Any, section: Shape, above: KeyPath, tree: Tree) -> None:
        """Record a pydantic validation error as a problem with a cause and a hint."""
        inside: KeyPath = detail["loc"]
        shape = shape_at(section, inside)
        if detail["type"] == "missing":
            self.refuse((*above, *inside), "it is required", f"add {inside[-1]}: {_wanted(shape)}")
            return
        if inside and isinstance(find(tree, inside[:-1]), str):
            inside = inside[:-1]
        if not isinstance(error := detail.get("ctx", {}).get("error"), InputError):
            self._wrong_form(detail["input"], shape, (*above, *inside))
            return
        [problem] = error.problems
        self.refuse(
            (*above, *inside, *problem.key.split()), problem.cause, problem.hint, problem.code
        )
        if isinstance(shape, Value):
            self.bad_values.append(self.problems[-1])

    def _wrong_form(self, tree: object, shape: Shape | None, path: KeyPath) -> None:
        self.refuse(path, f"{quoted(tree)} does not fit here", f"write {_wanted(shape)}")
        self.bad_values.append(self.problems[-1])

    def _as_written(self, path: KeyPath) -> KeyPath:
        """Return where the file has a `jobs.NAME` key: there, under `job`, or at the top level."""
        if path[:1] != ("jobs",) or len(path) < 2:
            return path
        job, inside = (path[:2] if self.tree.get("jobs") else ("job",)), path[2:]
        if not inside or inside[0] not in SHARED_SECTIONS:
            return (*job, *inside)
        for length in range(len(inside), 1, -1):
            if find(self.tree, (*job, *inside[:length])) is not None:
                return (*job, *inside)
            if find(self.tree, inside[:length]) is not None:
                return inside
        return inside if find(self.tree, (*job, inside[0])) is None else (*job, *inside)


def _wanted(shape: Shape | None) -> str:
    """Return a description of what a key of this shape accepts, for use in a hint."""
    if isinstance(shape, Value):
        return shape.describe()
    if isinstance(shape, Listed):
        return f"a list of {shape.noun}"
    if isinstance(shape, Many):
        return f"each {shape.noun} under a name of its own"
    assert shape is not None
    return f"keys such as {either(list(shape.declared)[:4])}"


_then = core_schema.no_info_after_validator_function


@cache
def _validator(shape: Any) -> SchemaValidator:
    return SchemaValidator(_keys_schema(shape) if isinstance(shape, type) else _schema(shape))


def _schema(shape: Shape) -> CoreSchema:
    if isinstance(shape, Value):
        return core_schema.no_info_plain_validator_function(shape.read)
    if isinstance(shape, Listed):
        return core_schema.tuple_variable_schema(_schema(shape.item))
    if isinstance(shape, Many):
        entries = core_schema.dict_schema(values_schema=_schema(shape.item))
        return _then(lambda named: tuple(named.items()), entries)
    one = _then(shape.from_keys, _keys_schema(shape))
    if shape.listed is None:
        return one
    forms = SchemaValidator(one), SchemaValidator(core_schema.tuple_variable_schema(one))
    return core_schema.no_info_plain_validator_function(
        lambda given: forms[isinstance(given, list)].validate_python(given)
    )


def _keys_schema(section: type[Model]) -> CoreSchema:
    fields = {key.attribute: _field(key) for key in section.declared.values()}
    return _then(lambda keys: SimpleNamespace(**keys), core_schema.typed_dict_schema(fields))


def _field(key: Key) -> core_schema.TypedDictField:
    schema = _schema(key.shape)
    if key.default is not REQUIRED:
        schema = core_schema.with_default_schema(schema, default=key.parsed_default)
    return core_schema.typed_dict_field(schema, validation_alias=key.name)
