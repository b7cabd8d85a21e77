"""Everything the user has chosen: the app's state, the project file and the source of every export."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Annotated, Any, Generic, Literal, TypeVar, get_args

from .data.options import ReadOptions
from .data.steps import SplitFollowUp, Step
from .model.spec import ModelSpec

StudyDesign = Literal["observational", "randomised", "case_control", "matched", "survey"]
CASE_CONTROL = ("case_control", "matched")  # chosen by their outcome, so the data hold no risks
Row = Literal["person", "repeated", "group"]
T = TypeVar("T")
MOST_SEED = 2**31 - 1  # R's largest


@dataclass(eq=False)
class Setting(Generic[T]):
    """A page setting's name, default and valid values: text, numbers, booleans, `None` or tuples of those.

    Its type is the default's, unless it is declared as `Setting[float | None](...)`. A `navigation` setting
    only says which part of a page is in view, so it is no step to undo.
    """

    key: str
    default: T
    low: float | None = None
    high: float | None = None
    among: Collection[Any] | None = None
    navigation: bool = False

    def validated(self, stored: object) -> T:
        """A project file can hold anything, so an invalid value gives way to the default."""
        kind: Any = next(iter(get_args(getattr(self, "__orig_class__", None))), type(self.default))
        try:
            value = _validator(kind, self.low, self.high)(stored)
        except ValueError:
            return self.default
        return value if self.among is None or value in self.among else self.default


@cache
def _validator(kind: Any, low: float | None, high: float | None) -> Callable[[object], Any]:
    from pydantic import ConfigDict, Field, TypeAdapter  # which the first page need not wait for

    bounded = Annotated[kind, Field(ge=low, le=high)]
    return TypeAdapter(bounded, config=ConfigDict(allow_inf_nan=False)).validate_python


@dataclass(frozen=True)
class NamedModel:
    """A model with the roles that its columns had."""

    name: str
    model: ModelSpec
    exposure: str | None = None
    precision: tuple[str, ...] = ()
    mediators: tuple[str, ...] = ()


@dataclass(frozen=True)
class Trial:
    """A choice that is now `new` and was once `old`, with the model that each value gives."""

    choice: str
    old: str | bool | None
    new: str | bool | None
    before: NamedModel
    after: NamedModel


@dataclass(frozen=True)
class Analysis:
    """The roles are stored only where the model cannot tell them.

    Modifiers are the exposure's partners in products; any other predictor not listed in `precision` is a
    confounder. Mediators stay out of `model`. `selected` is a model that a search proposed, named by how.
    `design` and `row` say how people were chosen and what one row is; they can be named before their columns.
    """

    reading: ReadOptions = field(default_factory=ReadOptions)
    recipe: tuple[Step, ...] = ()
    model: ModelSpec | None = None
    design: StudyDesign = "observational"
    exposure: str | None = None
    precision: tuple[str, ...] = ()
    mediators: tuple[str, ...] = ()
    diagram: str = ""
    kept: tuple[NamedModel, ...] = ()
    selected: NamedModel | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    trials: tuple[Trial, ...] = field(default=(), compare=False)
    row: Row = "person"

    def __post_init__(self) -> None:
        """A model that has a design's column settles the design, wherever the model came from. Only `row`
        can tell the model whether its cluster is a person or a site."""
        if (model := self.model) is None:
            return
        if model.imputation:
            exposure = self.exposure if self.mediators else None
            imputation = replace(model.imputation, mediators=self.mediators, exposure=exposure)
            model = replace(model, imputation=imputation)
            object.__setattr__(self, "model", model)
        if model.weights or model.matched_sets:
            object.__setattr__(self, "design", "survey" if model.weights else "matched")
        if model.frequency or model.non_events:
            object.__setattr__(self, "row", "group")
        elif model.random_group or model.has("correlation") or model.person not in (None, model.cluster):
            object.__setattr__(self, "row", "repeated")
        if model.cluster and not (model.weights or model.has("correlation")):
            person = model.cluster if self.row == "repeated" else None
            if model.person != person and (not model.start or model.person in (None, model.cluster)):
                object.__setattr__(self, "model", replace(model, person=person))

    def __getitem__(self, setting: Setting[T]) -> T:
        return (
            setting.validated(self.settings[setting.key]) if setting.key in self.settings else setting.default
        )

    def with_setting(self, setting: Setting[T], value: T) -> "Analysis":
        """A default is not stored, so that a setting changed and changed back leaves no trace."""
        others = {key: each for key, each in self.settings.items() if key != setting.key}
        return replace(self, settings=others if value == setting.default else {**others, setting.key: value})

    def with_step(self, step: Step) -> "Analysis":
        return replace(self, recipe=(*self.recipe, step))

    def with_model(self, model: ModelSpec) -> "Analysis":
        """With another model, and the roles brought into line with it."""
        covariates = {*model.predictors, *model.strata} - {self.exposure}
        return replace(
            self,
            model=model,
            exposure=self.exposure if self.exposure in model.predictors else None,
            precision=tuple(name for name in self.precision if name in covariates),
            mediators=tuple(name for name in self.mediators if name not in model.columns),
        )

    def starting_from(self, model: ModelSpec) -> "Analysis":
        """With a model given whole, as by a formula. What earlier choices displaced does not belong in it."""
        return replace(self.with_model(model), trials=())

    def changing_other_models(self, change: Callable[[ModelSpec], ModelSpec]) -> "Analysis":
        """With a change made to the kept models and the selected one."""
        kept = tuple(replace(each, model=change(each.model)) for each in self.kept)
        selected = self.selected and replace(self.selected, model=change(self.selected.model))
        return replace(self, kept=kept, selected=selected)

    def changing_models(self, change: Callable[[ModelSpec], ModelSpec]) -> "Analysis":
        """With a change made to every model, the main one too."""
        return replace(self, model=self.model and change(self.model)).changing_other_models(change)

    def named(self, name: str = "") -> NamedModel:
        assert self.model is not None
        return NamedModel(name, self.model, self.exposure, self.precision, self.mediators)

    def using(self, kept: NamedModel) -> "Analysis":
        """With a kept model and its roles. Roles given since then stay, where they do not conflict."""
        return replace(
            self,
            exposure=kept.exposure or self.exposure,
            precision=tuple(dict.fromkeys([*kept.precision, *self.precision])),
            mediators=tuple(dict.fromkeys([*kept.mediators, *self.mediators])),
        ).with_model(kept.model)

    @property
    def covariates(self) -> tuple[str, ...]:
        """Every predictor but the exposure."""
        return tuple(name for name in self.model.predictors if name != self.exposure) if self.model else ()

    @property
    def periods(self) -> tuple[str, ...]:
        """The columns that say on which side of a fixed time a piece of follow-up lies."""
        splits = (step for step in self.recipe if isinstance(step, SplitFollowUp))
        return tuple(step.exposure for step in splits if not isinstance(step.begins, str))

    @property
    def modifiers(self) -> tuple[str, ...]:
        return self.model.partners(self.exposure) if self.model and self.exposure else ()

    @property
    def confounders(self) -> tuple[str, ...]:
        """The covariates, modifiers among them, other than the precision variables and the periods of
        follow-up that a ratio changes with."""
        periods = [name for name in self.periods if self.model and self.model.partners(name)]
        return tuple(name for name in self.covariates if name not in (*self.precision, *periods))
