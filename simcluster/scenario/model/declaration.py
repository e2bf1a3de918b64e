"""How a scenario key is declared, and how to walk the declared keys.

The declarations themselves are in `model.py`. Reading, overrides, the stored copy, the editor's
schema and the manual's tables are all made from them.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self, dataclass_transform, get_args

from simcluster.scenario.model.tree import KeyPath
from simcluster.scenario.model.values import CHOICE, Value, one_of

Better = Literal["lower", "higher"] | None
REQUIRED: Any = ...
NAME = "NAME"
"""In the paths of `walk`, stands for any name that the user chooses."""


@dataclass(frozen=True)
class Many:
    """The shape of a key that holds up to `most` entries, each of the shape `item`."""

    item: Shape
    noun: str
    most: int


class Named(Many):
    """Entries under names that the user chooses. They are read as (name, entry) pairs."""


@dataclass(frozen=True)
class Listed(Many):
    """A list, which is read as a tuple. A single value stands for a list of one."""

    named_by: str | None = None
    """The key by which an override can pick one item."""


@dataclass(frozen=True)
class Key:
    """The declaration of one key. `key` says what the fields mean."""

    shape: Shape
    meaning: str
    default: Any
    unset: Any
    name: str
    descriptive: bool
    better: Better
    attribute: str = ""
    """Its name in Python."""
    rivals: frozenset[str] = frozenset()
    """The keys of its section that cannot be given beside it."""

    @property
    def value(self) -> Value | None:
        """The kind, range and words of the single value that it takes, if it takes one."""
        return bare_value(self.shape)

    @property
    def parsed_default(self) -> Any:
        """The default in base units, or as a model if it is a section."""
        return None if self.default is None else _parsed(self.shape, self.default)


def key(
    shape: Shape,
    meaning: str,
    default: Any = REQUIRED,
    *,
    unset: Any = None,
    name: str = "",
    descriptive: bool = False,
    better: Better = None,
) -> Any:
    """Declare a key of a `Model`.

    With an annotation the key is also a field. Without one it is only another way to give some
    field, as `parameters` gives `size`.

    Args:
        shape: What it holds: a `Value` with its range, a section, or `Named` or `Listed` entries.
        meaning: For the manual and the editor.
        default: As a user would write it. None if it may be left out.
        unset: The field's value where the key is left out or reads as None. `REQUIRED` says that
            the field is then worked out from other keys.
        name: Its name in a file, if that is not the attribute's.
        descriptive: It changes no simulated result. Every other key must, or a test fails.
        better: The way in which money or effort would move it. `sensitivity` tries that.
    """
    return Key(shape, meaning, default, unset, name, descriptive, better)


@dataclass_transform(frozen_default=True)
class Model:
    """A section of a scenario. Each subclass is a frozen dataclass in seconds, bytes and shares."""

    declared: ClassVar[dict[str, Key]] = {}
    """The section's keys, by the names that they have in a file."""
    includes: ClassVar[tuple[type[Model], ...]] = ()
    """Other models, whose keys are written directly in this section."""
    listed_first: ClassVar[tuple[str, ...]] = ()
    """Keys that come before the others in the stored copy and the manual."""
    alternatives: ClassVar[tuple[tuple[str, ...], ...]] = ()
    """Groups of keys. At most one of each may be given, and setting one drops the others."""
    needs_alternative: ClassVar[bool] = False
    """Whether one key of the first group is required."""
    needs: ClassVar[dict[str, tuple[str, ...]]] = {}
    """Keys that mean nothing without one of some others, and are dropped along with those."""
    shorthand: ClassVar[str | None] = None
    """The key that a bare value in place of the section stands for."""
    abbreviated: ClassVar[str | None] = None
    """Likewise, for a section that is no single value: the key is filled in as the text is read."""
    chooser: ClassVar[str | None] = None
    choices: ClassVar[dict[str, tuple[str, ...]]] = {}
    """For each value of the key `chooser`, all the other keys that the section then has."""
    listed: ClassVar[Listed | None] = None
    """The shape of a list of these, where one may stand in place of the section."""
    _field_keys: ClassVar[list[Key]]

    def __init_subclass__(cls) -> None:
        """Gather the keys, and leave in their place the defaults of the dataclass."""
        keys = {name: key for part in (*cls.includes, cls) for name, key in part.declared.items()}
        for attribute, key in list(vars(cls).items()):
            if not isinstance(key, Key):
                continue
            key = replace(key, attribute=attribute, name=key.name or attribute)
            if key.shape is CHOICE:
                key = replace(key, shape=one_of(get_args(cls.__annotations__[attribute])))
            keys[key.name] = key
            delattr(cls, attribute)
            if attribute in cls.__annotations__ and REQUIRED not in (key.default, key.unset):
                default = key.parsed_default
                setattr(cls, attribute, key.unset if default is None else default)
        for group in cls.alternatives:
            keys |= {name: replace(keys[name], rivals=frozenset(group) - {name}) for name in group}
        cls.declared = {name: keys[name] for name in (*cls.listed_first, *keys)}
        fields = dataclass(frozen=True)(cls).__dataclass_fields__  # type: ignore[attr-defined]
        cls._field_keys = [key for key in cls.declared.values() if key.attribute in fields]

    @classmethod
    def choice_in(cls, given: Mapping[str, object]) -> str | None:
        """Return the choice that these settings make with the key `chooser`, if it is valid."""
        written = cls.chooser and given.get(cls.chooser, cls.declared[cls.chooser].default)
        return choice if (choice := str(written).strip().lower()) in cls.choices else None

    @classmethod
    def inapplicable(cls, given: Mapping[str, object]) -> set[str]:
        """Return the declared keys that would have no effect beside these settings."""
        keys = {name for name, needed in cls.needs.items() if given.keys().isdisjoint(needed)}
        if choice := cls.choice_in(given):
            keys |= cls.declared.keys() - {cls.chooser, *cls.choices[choice]}
        return keys

    @classmethod
    def from_keys(cls, keys: Any, **derived: Any) -> Self:
        """The model whose fields are the like-named attributes of `keys`, or else `derived`."""
        fields = {}
        for key in cls._field_keys:
            value = getattr(keys, key.attribute)
            fields[key.attribute] = key.unset if value is None else value
        return cls(**fields | derived)

    @classmethod
    def from_value(cls, value: Any) -> Any:
        """What a bare value in place of the section stands for."""
        return cls(**{str(cls.shorthand): value})

    def to_keys(self) -> dict[str, Any]:
        """Keys, with their values in base units, that would give this model."""
        keys = {key.name: getattr(self, key.attribute) for key in self._field_keys}
        if self.chooser is None:
            return keys
        chosen = (self.chooser, *self.choices.get(keys[self.chooser], ()))
        return {name: keys.get(name) for name in chosen}


Shape = Value | Many | type[Model]


def _parsed(shape: Any, written: Any) -> Any:
    if isinstance(shape, Many):
        return tuple(_parsed(shape.item, item) for item in written)
    if isinstance(shape, Value):
        return shape.read(written)
    return shape.from_value(_parsed(bare_value(shape), written)) if written else shape()


def child(shape: Shape | None, name: str | int) -> Shape | None:
    """The shape of one key or entry inside another shape, or None if there is no such thing."""
    if isinstance(shape, Many):
        return shape.item
    if isinstance(shape, type) and name in shape.declared:
        return shape.declared[str(name)].shape
    return shape if list_of(shape) else None


def list_of(shape: Shape | None) -> Listed | None:
    """The shape of a list that may stand in place of this section, if one may."""
    return shape.listed if isinstance(shape, type) else None


def shape_for(tree: object, shape: Shape | None) -> Shape | None:
    """The shape by which to read what is written at a key: as a list, if it is one and may be."""
    return list_of(shape) or shape if isinstance(tree, list | tuple) else shape


def shape_at(shape: Shape | None, path: KeyPath) -> Shape | None:
    """The shape at the end of a path of keys, or None if there is no such path."""
    for name in path:
        shape = child(shape, name)
    return shape


def bare_value(shape: Shape | None) -> Value | None:
    """How a single value is read at a key of this shape, if one can stand there."""
    if isinstance(shape, type) and shape.shorthand:
        shape = child(shape, shape.shorthand)
    return shape if isinstance(shape, Value) else None


def walk(shape: Shape, above: KeyPath = ()) -> Iterator[tuple[KeyPath, Key]]:
    """Every key at any depth, with its path, each section before its keys.

    A path has `NAME` for a name of the user's, and 0 for an item of a list.
    """
    if isinstance(shape, Many):
        yield from walk(shape.item, (*above, NAME if isinstance(shape, Named) else 0))
    elif isinstance(shape, type):
        for name, key in shape.declared.items():
            yield (*above, name), key
            yield from walk(key.shape, (*above, name))
