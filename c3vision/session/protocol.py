"""The settings of a sitting. calibration/standard.toml explains each one."""

import difflib
import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from c3vision import defaults
from c3vision.presenter.messages import Display
from c3vision.utils.errors import InputError, listing
from c3vision.utils.tables import read_text

_SLOWEST, _FASTEST_UNASKED = 2, 10


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _fold_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        folded = {
            key.casefold().replace("-", "_"): value for key, value in values.items()
        }
        if len(folded) < len(values):
            raise ValueError("a key is given twice, in different spellings")
        return folded


class Presentation(_Section):
    """How images are shown."""

    rate: float = Field(default=6.0, ge=_SLOWEST, le=12)
    block_size: int = Field(default=100, ge=10, le=300)
    image_size: int = Field(default=512, ge=32, le=1024)
    fixation: float = Field(default=1.5, ge=0.3, le=10)
    preview: float = Field(default=3.0, ge=0, le=60)
    rest: float = Field(default=3.0, ge=0, le=600)
    wait_for_key: bool = True
    even_luminance: bool = True
    screen: int = Field(default=0, ge=0)
    fullscreen: bool = True
    photodiode: bool = False


class Triggers(_Section):
    """Hardware triggers."""

    port: str = ""


class Calibration(_Section):
    """How long a calibration is."""

    blocks: int = Field(default=25, ge=1, le=100)
    targets_per_block: int = Field(default=2, ge=1)
    stop_early: bool = True
    good_auc: float = Field(default=0.9, gt=0.5, le=1)


class Searching(_Section):
    """How long a search is, and how rich in targets."""

    blocks: int = Field(default=15, ge=1, le=1000)
    prevalence: float = Field(default=defaults.PREVALENCE, gt=0, le=0.5)
    stop_early: bool = True


class Protocol(_Section):
    """All settings of a sitting."""

    presentation: Presentation = Presentation()
    triggers: Triggers = Triggers()
    calibration: Calibration = Calibration()
    search: Searching = Searching()

    @model_validator(mode="after")
    def _check_prevalence(self) -> Self:
        if self.calibration.targets_per_block > (
            most := self.presentation.block_size // 5
        ):
            raise ValueError(
                f"calibration.targets_per_block should be at most {most}, a fifth of "
                "presentation.block_size, or the P3 fades"
            )
        return self

    def with_usual_rate(self, rate: float) -> Self:
        """Take a rate, kept within what is safe to assume, unless one has been set."""
        if "rate" in self.presentation.model_fields_set:
            return self
        allowed = min(max(rate, _SLOWEST), _FASTEST_UNASKED)
        shown = self.presentation.model_copy(update={"rate": allowed})
        return self.model_copy(update={"presentation": shown})

    def display(self, headless: bool) -> Display:
        """Make the presenter's settings."""
        wanted = {field.name for field in fields(Display)}
        return Display(
            **self.presentation.model_dump(include=wanted),
            headless=headless,
            trigger_port=self.triggers.port,
        )

    @classmethod
    def load(cls, path: Path | None) -> Self:
        """Read a TOML file. What it leaves out, or all with no file, is standard."""
        if path is None:
            return cls()
        if not path.is_file():
            raise InputError(
                f"There is no protocol {path}. Copy one from the folder calibration "
                "in c3vision's source, or write only what differs, such as the two "
                "lines [calibration] and blocks = 5."
            )
        try:
            return cls.model_validate(tomllib.loads(read_text(path)))
        except tomllib.TOMLDecodeError as error:
            raise InputError(
                f"{path} is not valid TOML: {error}. Write lines such as `rate = 7.5` "
                'and `fullscreen = true`, with text in quotes, as in `port = "COM3"`.'
            ) from error
        except ValidationError as error:
            raise InputError(
                f"{path}: {'; '.join(map(_explain, error.errors()))}."
            ) from error


def _explain(error: Any) -> str:
    key = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        known = [
            f"{section}.{name}"
            for section, values in Protocol().model_dump().items()
            for name in values
        ]
        same = [name for name in known if name.endswith(f".{error['loc'][-1]}")]
        close = same or difflib.get_close_matches(key, known, 1)
        hint = f"did you mean {close[0]}" if close else f"use {listing(known, 30)}"
        return f"{key} is not a setting ({hint})"
    if error["type"] == "value_error":
        return f"{key} {error['ctx']['error']}".strip()
    return f"{key} is {error['input']!r}, but{error['msg'].removeprefix('Input')}"
