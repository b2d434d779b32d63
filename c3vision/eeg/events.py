"""Events, and telling which of them are targets."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property, lru_cache
from itertools import groupby

from c3vision.utils.errors import InputError, listing
from c3vision.utils.storage import one_or_several

TARGET, NONTARGET, UNLABELLED = "target", "nontarget", "image"
NAMES: dict[int | None, str] = {True: TARGET, False: NONTARGET, None: UNLABELLED}

Names = str | int | Sequence[str | int]


@dataclass(frozen=True)
class Event:
    """Something that happened at a sample.

    Attributes
    ----------
    sample : int
        Counted from the recording's first.
    name : str
        What it is listed as.
    aliases : tuple of str
        Other names by which it can be asked for.
    item : str
        What was shown, if that is known.
    """

    sample: int
    name: str
    aliases: tuple[str, ...] = ()
    item: str = ""


@dataclass(frozen=True)
class Classes:
    """The names or codes of each class's events.

    Letter case, spaces and hyphens do not matter. As in MNE, ``target`` also finds
    ``Stimulus/target``; BrainVision's ``S  1`` can be asked for as ``1``.

    Attributes
    ----------
    target, nontarget : tuple of str
        The stimuli whose class is known.
    unlabelled : tuple of str
        Stimuli that are scored but have no label.
    """

    target: tuple[str, ...] = (TARGET,)
    nontarget: tuple[str, ...] = (NONTARGET,)
    unlabelled: tuple[str, ...] = (UNLABELLED,)

    def renamed(
        self, target: Names, nontarget: Names, unlabelled: Names = ()
    ) -> "Classes":
        """Replace the names of those classes for which any are given."""
        given = (
            tuple(map(str, one_or_several(names)))
            for names in (target, nontarget, unlabelled)
        )
        return Classes(
            *(new or old for new, old in zip(given, astuple(self), strict=True))
        )

    def or_usual(self) -> "Classes":
        """Let other events go by the usual names, which a table's 1 and 0 are given."""
        return _OrUsual(self.target, self.nontarget, self.unlabelled)

    def labels(self, event: Event) -> list[bool | None]:
        """List the classes that an event belongs to; None stands for unlabelled."""
        spellings = frozenset().union(*map(_spellings, (event.name, *event.aliases)))
        return [label for label, keys in self._keys.items() if keys & spellings]

    def stimuli(
        self, events: Sequence[Event], source: str, or_items: bool = False
    ) -> list[tuple[Event, bool | None]]:
        """Pick out the stimuli, in order of onset, each with its label.

        With ``or_items``, if no name fits, they are the events that say what was shown.
        """
        found: list[tuple[Event, bool | None]] = []
        for _, together in groupby(sorted(events, key=_place), _place):
            labelled = [
                (event, label) for event in together for label in self.labels(event)
            ]
            known = {label: event for event, label in labelled if label is not None}
            if len(known) == 2 and known[True] == known[False]:
                raise InputError(
                    f"In {source}, the event {known[True].name!r} is both a target "
                    "and a distractor. Give --target and --nontarget names that do "
                    "not overlap."
                )
            # A file may hold one stimulus twice, as a trigger and as an annotation.
            found += [(event, label) for label, event in known.items()] or labelled[:1]
        if or_items and not found:
            found = [
                (event, None) for event in sorted(events, key=_place) if event.item
            ]
        if not found:
            self.require_both(events, source)
        return found

    def require_both(self, events: Sequence[Event], source: str) -> None:
        """Make sure that there are targets and distractors, or list what there is."""
        present = {label for event in events for label in self.labels(event)}
        named = {True: self.target, False: self.nontarget}
        if absent := [
            n for label in named if label not in present for n in named[label]
        ]:
            raise InputError(
                f"{source} has no events named {listing(map(repr, absent))}. Its "
                f"events are: {_tally(events)}. Name yours with --target and "
                "--nontarget, or for `replay` with --stimulus; --events takes a "
                "table of them."
            )

    @cached_property
    def _keys(self) -> dict[bool | None, set[str]]:
        names = {True: self.target, False: self.nontarget, None: self.unlabelled}
        return {
            label: set().union(*map(_asked_for, given))
            for label, given in names.items()
        }


class _OrUsual(Classes):
    def labels(self, event: Event) -> list[bool | None]:
        own = super().labels(event)
        return own if own and own != [None] else _USUAL.labels(event) or own


_USUAL = Classes()


def _place(event: Event) -> tuple[int, str]:
    return event.sample, event.item


def _asked_for(name: str) -> set[str]:
    is_list_of_codes = re.fullmatch(r"[\d\s,]+", name)
    return set(map(_key, name.split(",") if is_list_of_codes else [name])) - {""}


def _tally(events: Iterable[Event]) -> str:
    """List the names of events with their counts, commonest first."""
    counts = Counter(event.name for event in events).most_common()
    return listing((f"{name[:40]!r} ({count})" for name, count in counts), 25)


def _key(name: str) -> str:
    text = re.sub(r"[\s_]+|(?<=[^\W\d])-(?=[^\W\d])", "", name.casefold())
    return re.sub(r"(^|=)(-?\d+)\.0*$", r"\1\2", text)


@lru_cache(4096)
def _spellings(name: str) -> frozenset[str]:
    keys = {_key(part) for part in (name, *name.split("/"))}
    code = re.fullmatch(r"(?:Stimulus/)?S\s*(\d+)", name)
    return frozenset(keys | ({code[1]} if code else set()))
