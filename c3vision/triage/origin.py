"""What a reviewed folder stands for: a collection, or a search of one."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from c3vision.collection.schema import DATABASE
from c3vision.collection.store import Collection
from c3vision.utils.errors import InputError


@dataclass(frozen=True)
class Origin:
    """A collection, and what a search of it began with."""

    collection: Collection
    verdicts: Path | None = None
    prior: Path | None = None
    query: str | None = None
    simulated: bool = False


def open_reviewed(path: Path) -> Origin:
    """Open a collection, or that of a search."""
    if (path / DATABASE).is_file():
        return Origin(Collection.open(path))

    from c3vision.session.plan import Plan
    from c3vision.session.store import SessionStore, is_session

    if not is_session(path):
        raise InputError(
            f"{path} is neither a session nor a collection. Give the --out folder of "
            "`search` or `index`."
        )
    with closing(SessionStore.open(path)) as store:
        if "plan" not in store.properties:
            raise InputError(
                f"{path} comes from `decode`, and has no collection. Rank its scores "
                "with `c3vision rank`."
            )
        plan = Plan.model_validate(store.properties["plan"]).within(path)
        simulated = store.properties["simulated"]
    return Origin(
        Collection.open(plan.collection),
        plan.verdicts,
        plan.prior,
        plan.query,
        simulated,
    )
