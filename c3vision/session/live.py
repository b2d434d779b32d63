"""Running a plan block by block, from its start or from wherever it was cut off."""

import logging
import sqlite3
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from c3vision.acquisition.messages import Start
from c3vision.collection.store import Collection
from c3vision.decoding.model import Model
from c3vision.eeg.epochs import GAP
from c3vision.eeg.sources import SourceSpec
from c3vision.presenter.messages import Notice
from c3vision.session.calibrate import CalibrationTask
from c3vision.session.plan import Plan
from c3vision.session.replay import recover_scores
from c3vision.session.rig import Rig, display_delay
from c3vision.session.search import SearchTask
from c3vision.session.sitting import LOST, Sitting, Trial
from c3vision.session.store import DISCARDED, EEG_FILE, SessionStore, is_session
from c3vision.simulation.amplifier import Simulation
from c3vision.utils.errors import InputError, RigError
from c3vision.utils.storage import check_new_folder

Task = CalibrationTask | SearchTask
_INSTRUCTION = "Keep your eyes on the centre, and count them silently."
_MAKE_UP_PADDING = 10
_MOST_AGAIN = 50
_SAME_RATE = 0.1

logger = logging.getLogger(__name__)


def run(plan: Plan, out: Path) -> str:
    """Run a new sitting in a new folder, and return its outcome.

    The folder is made only once the inputs, the stream and the screen have passed their checks.
    """
    if is_session(out):
        raise InputError(
            f"{out} already exists. Choose another --out, or `c3vision resume` it."
        )
    check_new_folder(out)
    task = _task(plan := _at_the_models_rate(plan))
    with ExitStack() as stack:
        rig = _rig(stack, task)
        ch_names = task.channels(rig.found.layout)
        rig.found.layout.pick(ch_names)
        rig.open_screen()
        SessionStore.make_folder(out)
        stored = plan.keep_inputs(out).model_dump(mode="json")
        store = SessionStore.create(out, plan.kind, rig.found, ch_names, plan=stored)
        stack.callback(store.close)
        stack.enter_context(store.recording_into())
        return _sit(task, store, rig)


def resume(session: Path, *, headless: bool = False, stream: str | None = None) -> str:
    """Carry on with a sitting that was stopped or has crashed, and return its outcome.

    Stimuli whose EEG was recorded but not yet scored are scored first. A block that was
    cut short keeps its scores, and does not count toward the number of blocks.
    """
    with ExitStack() as stack:
        store = SessionStore.open(session)
        stack.callback(store.close)
        stack.enter_context(store.recording_into())
        recover_scores(store)
        if "plan" not in store.properties:
            return "The scores are up to date. To decode more, run `c3vision decode` again."
        plan = Plan.model_validate(store.properties["plan"]).within(session)
        task = _task(
            plan.model_copy(
                update={
                    "headless": headless,
                    "source": replace(plan.source, stream=stream or plan.source.stream),
                }
            )
        )
        if task.catch_up(store):
            store.set_properties(note=(outcome := task.conclude(store)), finished=True)
            return outcome
        was_seen = not all(run["headless"] for run in store.properties.get("runs", []))
        if headless and was_seen and not store.properties["simulated"]:
            raise InputError(
                f"{session} is a real viewer's, and --headless would score images "
                "that nobody saw. Leave it out."
            )
        rig, recorded = _rig(stack, task), store.layout
        found = rig.found.layout
        if (found.names, found.sfreq, rig.found.simulated) != (
            recorded.names,
            recorded.sfreq,
            store.properties["simulated"],
        ):
            raise InputError(
                f"{found.source} has {len(found.names)} channels at {found.sfreq:g} "
                f"Hz, and is not the source of {session} ({len(recorded.names)} at "
                f"{recorded.sfreq:g} Hz). Set the amplifier as it was."
            )
        rig.open_screen()
        return _sit(task, store, rig)


def _task(plan: Plan) -> Task:
    if plan.simulate and plan.source != SourceSpec():
        raise InputError(
            "--simulate replaces the amplifier. Leave it out, or --stream, "
            "--network, --unit and --cap."
        )
    collection = Collection.open(plan.collection)
    collection.check_sources()
    return (CalibrationTask if plan.kind == "calibration" else SearchTask)(
        plan, collection
    )


def _at_the_models_rate(plan: Plan) -> Plan:
    """Search at the rate that the model has learnt, unless the protocol names another."""
    learnt = (
        Model.load(plan.model).rate if plan.kind == "search" and plan.model else None
    )
    if not learnt:
        return plan
    protocol = plan.protocol.with_usual_rate(learnt)
    if abs((rate := protocol.presentation.rate) / learnt - 1) > _SAME_RATE:
        logger.warning(
            "The model was trained at %g images a second, and will do worse at %g. "
            "Calibrate at the rate of the search.",
            learnt,
            rate,
        )
    return plan.model_copy(update={"protocol": protocol})


def _rig(stack: ExitStack, task: Task) -> Rig:
    plan, simulation = task.plan, None
    if plan.simulate:
        simulation = Simulation.looking_for(
            task.collection, plan.simulate, plan.difficulty
        )
    return Rig(stack, plan.source, plan.protocol.display(plan.headless), simulation)


def _sit(task: Task, store: SessionStore, rig: Rig) -> str:
    layout, earlier = rig.found.layout, store.properties
    # A delay that is measured halfway must not shift the later epochs against the earlier.
    delay = earlier.get("delay", display_delay(rig.display, rig.timing))
    runs = [
        *earlier.get("runs", []),
        asdict(rig.timing) | {"headless": rig.display.headless},
    ]
    store.set_properties(runs=runs, delay=delay, needs_space=False, finished=False)
    logger.info(
        "%s. %s%s.",
        layout.summary(rig.found.simulated),
        rig.timing.summary(),
        f"; onsets are moved by the display's {delay * 1000:.1f} ms" if delay else "",
    )
    sitting = Sitting(
        store, rig, task.collection, task.plan.protocol.presentation, task.settings.tmax
    )
    flag = " --headless" if rig.display.headless else ""
    way_on = f"What was recorded is kept; carry on with `c3vision resume {store.path}{flag}`."
    try:
        try:
            start = Start(
                store.path / EEG_FILE,
                rig.markers(delay or 0.0),
                tuple(earlier["ch_names"]),
                task.settings,
                send_epochs=isinstance(task, CalibrationTask),
            )
            rig.acquisition.send(start)
            _show_blocks(task, sitting)
        finally:
            sitting.finish()
    except KeyboardInterrupt:
        logger.warning("Interrupted. %s", way_on)
        raise
    except RigError as error:
        raise RigError(f"{error} {way_on}") from error
    except (OSError, sqlite3.Error) as error:
        raise RigError(
            f"The sitting could not be written ({error}). Free some disk space. "
            f"{way_on}"
        ) from error
    if sitting.stopped:
        logger.info("Stopped. %s", way_on)
    outcome = task.conclude(store)
    if rig.display.headless and not rig.found.simulated:
        outcome = f"Nothing was shown (--headless), so this says nothing of the images. {outcome}"
    store.set_properties(note=outcome, finished=not sitting.stopped)
    return outcome


def _show_blocks(task: Task, sitting: Sitting) -> None:
    store, shown = sitting.store, task.plan.protocol.presentation
    task.begin(sitting)
    examples = task.examples(sitting)
    wanted = "pictures like these" if examples else "the pictures that you are after"
    sitting.notify(
        Notice(
            f"Look for {wanted}.\n{_INSTRUCTION}",
            shown.preview,
            shown.wait_for_key,
            examples,
        )
    )
    random = np.random.default_rng(task.plan.seed)
    over = made_up = False
    while not sitting.stopped:
        counts = True
        if sitting.repeat:
            block, state, _ = store.blocks()[-1]
            store.set_block(block, "discarded")
            trials = store.trials(block)
            counts = state != "make-up" and not made_up
            sitting.repeat = False
            task.rethink(sitting)
        elif not over:
            trials = _with_again(task.next_block(), store, random)
        elif not made_up and _to_show_again(store):
            # Alone, a few images would draw another response than they do within a stream.
            trials = _with_again(task.next_block()[:_MAKE_UP_PADDING], store, random)
            counts, made_up = False, True
        else:
            break
        sitting.show(trials, counts)
        if counts and not (sitting.stopped or sitting.repeat):
            if over := task.review(sitting):
                sitting.wait()  # Until its feedback has gone, the block can still be repeated.
            else:
                task.prepare(sitting)
    sitting.wait()


def _to_show_again(store: SessionStore) -> list[Trial]:
    """List the images whose latest showing was late or short, or lost its EEG."""
    latest = {s.item: s for s in store.stimuli() if s.score != DISCARDED}
    return [
        (s.item, None if s.label is None else bool(s.label))
        for s in latest.values()
        if s.timing or s.score.reason in {GAP, LOST.reason}
    ]


def _with_again(
    trials: list[Trial], store: SessionStore, random: np.random.Generator
) -> list[Trial]:
    """Put the images that must be shown again in among a block, after its first few."""
    for trial in [trial for trial in _to_show_again(store) if trial not in trials][
        :_MOST_AGAIN
    ]:
        trials.insert(int(random.integers(min(5, len(trials)), len(trials) + 1)), trial)
    return trials
