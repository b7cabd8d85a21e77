"""The outline that both scripts follow. A subclass says each part in its language."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from typing import ClassVar

import numpy as np

from engine.arrays import Mask
from engine.inference.comparison import group_rows
from engine.model.fit import Fit
from engine.model.spec import Shape, Variable
from engine.prepare.steps import RowStep
from engine.prepare.tree import Column, Node, Number, call, columns_in
from engine.text import plain
from ui.export.scripts import recipe, trees
from ui.export.scripts.datafile import DataFile, has_guards
from ui.export.scripts.language import Language, comment, heading, lines
from ui.export.scripts.plan import Contrast, Mediated, Plan
from ui.export.scripts.remarks import describe_contrast

_ILL_CONDITIONED = 1e7


class Writer(ABC):
    language: ClassVar[Language]
    reserved: ClassVar[frozenset[str]] = frozenset()

    def __init__(self, plan: Plan, file: DataFile) -> None:
        self.plan, self.file = plan, file
        self._taken = {*plan.trace.data.kinds, *self.reserved}
        self._shapes: dict[Variable, Node] = {}
        self._constants: list[str] = []

    @abstractmethod
    def column(self, name: str, frame: str = "d") -> str:
        """A column of a data frame, in code."""

    @abstractmethod
    def opening(self, body: str) -> str:
        """The first comment, and the libraries that the body needs."""

    @abstractmethod
    def reading(self, texts: list[str], numbers: list[str]) -> list[str]:
        """Reads the file into `d`, with these columns as text and as numbers."""

    @abstractmethod
    def model(self, fit: Fit) -> list[str]:
        """Takes the complete rows, fits `model` and prints `coefficient_table`."""

    @abstractmethod
    def dfbetas(self, fit: Fit) -> list[str]:
        """Makes `dfbeta_table`, and prints the rows with the largest."""

    @abstractmethod
    def effects(self, contrasts: Sequence[Contrast]) -> list[str]:
        """Defines the functions that give the exposure's estimate in a model with fewer covariates."""

    @abstractmethod
    def change(self, contrast: Contrast) -> list[str]:
        """Prints `exposure_table` and `change_table`."""

    @abstractmethod
    def mediation(self, mediated: Mediated) -> list[str]:
        """Prints `pte_table`."""

    def script(self) -> str:
        plan, fit = self.plan, self.plan.fit
        parts = {"Read the data": self._reading(), "Prepare the data": self._preparation()}
        if fit:
            parts["Fit the model"] = self.model(fit)
            parts["Influence: DFBETAs"] = self.dfbetas(fit)
        if plan.contrasts:
            parts["The exposure's estimate"] = self.effects(plan.contrasts)
        if plan.change:
            parts["Change in estimate"] = self.change(plan.change)
        if plan.mediated:
            parts["Proportion of the effect explained (PTE)"] = self.mediation(plan.mediated)
        parts["Left out"] = [comment(reason) for reason in plan.left_out]
        helpers = self.language.with_helpers("\n".join(each for part in parts.values() for each in part))
        cautions = [comment(note) for note in plan.cautions]
        body = "\n\n\n".join(
            "\n\n".join(filter(None, [heading(title), *part]))
            for title, part in {"Open questions": cautions, "Helpers": helpers, **parts}.items()
            if part
        )
        return self.spaced(f"{self.opening(body)}\n\n\n{body}\n")

    def spaced(self, script: str) -> str:
        """With the blank lines that the language's style asks for."""
        return script

    def name(self, wanted: str) -> str:
        """A plain identifier like `wanted` that no column and no other variable has."""
        letters = unicodedata.normalize("NFKD", wanted).encode("ascii", "ignore").decode()
        name = re.sub(r"[\W_]+", "_", letters).strip("_")[:40]
        name = stem = name if name[:1].isalpha() else f"x{name}"
        for number in range(2, len(self._taken) + 3):
            if name not in self._taken:
                break
            name = f"{stem}_{number}"
        self._taken.add(name)
        return name

    def code(self, tree: Node, column: Callable[[str], str] | None = None) -> str:
        return self.language.source(tree, column or self.column).text

    def assign(self, target: str, value: Node | str) -> str:
        return f"{target} {self.language.assignment} {value if isinstance(value, str) else self.code(value)}"

    @cached_property
    def _steps(self) -> list[tuple[str | None, Node | None]]:
        """What each step assigns, and to which column; to none if it takes rows."""
        done = self.plan.trace
        return [
            (None, recipe.kept_rows(stage.step, done.before(place)))
            if isinstance(stage.step, RowStep)
            else recipe.new_column(stage, done.before(place))
            for place, stage in enumerate(done.stages)
        ]

    @cached_property
    def used(self) -> list[str]:
        """The file's columns that the script touches."""
        names = {name for _, tree in self._steps if tree for name in columns_in(tree)}
        names |= {name for name, tree in self._steps if name and tree}
        names |= {name for fit in self.plan.fits for name in fit.spec.columns}
        return [name for name in self.plan.trace.source.kinds if name in names]

    def _reading(self) -> list[str]:
        data = self.plan.trace.source
        numbers = [name for name in self.used if data.kinds[name] == "numeric"]
        texts = [name for name in self.used if name not in numbers]
        parts = self.reading(texts, numbers)
        guarded = [n for n in texts if self.file.copy and data.kinds[n] != "date" and has_guards(data, n)]
        if guarded:
            note = comment(
                "The file has an apostrophe before text that a spreadsheet would take for a formula."
            )
            parts.append(
                lines(note, *(self.assign(self.column(n), call("unguard", Column(n))) for n in guarded))
            )
        dates = [name for name in texts if data.kinds[name] == "date"]
        return [
            *parts,
            lines(*(self.assign(self.column(n), recipe.iso_dates(Column(n), data[n])) for n in dates)),
        ]

    def _preparation(self) -> list[str]:
        parts = []
        for number, (stage, (name, tree)) in enumerate(
            zip(self.plan.trace.stages, self._steps, strict=True), 1
        ):
            said = comment(f"{number}. {stage.step.describe()} {recipe.remark(stage.step)}")
            parts.append(lines(said, self.assign(self.column(name) if name else "d", tree) if tree else ""))
        return parts

    def constant(self, wanted: str, value: Node) -> str:
        """Names a value that is fixed before incomplete rows are left out."""
        name = self.name(wanted)
        self._constants.append(self.assign(name, value))
        return name

    def constants(self) -> str:
        note = "Centres and knots come from all prepared rows, and stay fixed in every refit."
        return lines(comment(note), *self._constants) if self._constants else ""

    def shaped(self, variable: Variable, transforms: Sequence[Shape]) -> Node:
        """A variable after its transforms, with each mean that it is centred at worked out by the script."""
        if variable not in self._shapes:
            centres: dict[int, str] = {}
            for place, shape in enumerate(variable.shapes):
                if shape == Shape("center"):
                    inner = trees.transformed(Column(variable.column), transforms[:place], centres)
                    centres[place] = self.constant(
                        f"{variable.column}_mean", call("mean", trees.finite(inner))
                    )
            self._shapes[variable] = trees.transformed(Column(variable.column), transforms, centres)
        return self._shapes[variable]

    def event(self, fit: Fit) -> Node:
        """The outcome or status as 0 or 1."""
        column, levels = fit.spec.status or fit.spec.outcome.column, fit.response.event
        if fit.data.kinds[column] == "numeric":
            events: list[object] = sorted(fit.frame[column][fit.response.y == 1].unique())
            return call("count", _among(Column(column), events))
        return call("count", _among(Column(column), levels))

    def dates_as_text(self) -> str:
        """A date enters a model only as a category."""
        columns = dict.fromkeys(name for fit in self.plan.fits for name in fit.spec.columns)
        dates = [name for name in columns if self.plan.trace.data.kinds[name] == "date"]
        return lines(*(self.assign(self.column(name), recipe.stamp_text(name)) for name in dates))

    def picking(self, fit: Fit, rows: Mask, columns: Sequence[str], frame: str) -> str:
        """The condition that picks these of the fit's rows, by their values in these columns."""
        tests, passing = list[Node](), fit.frame
        for name in columns:
            kept, values, column = fit.frame[name][rows], passing[name], Column(name)
            if (is_kept := values.isin(kept)).all():
                continue
            if kept.dtype != float:
                tests.append(_among(column, sorted(map(plain, kept.unique()))))
            elif kept.nunique() > 1 and values.between(kept.min(), kept.max()).equals(is_kept):
                tests += [call(">=", column, Number(kept.min())), call("<=", column, Number(kept.max()))]
            else:
                tests.append(_among(column, sorted(kept.unique())))
            passing = passing[is_kept]
        if not tests:
            return self.language.functions["true"]
        return self.code(reduce(lambda a, b: call("&", a, b), tests), lambda name: self.column(name, frame))

    @cached_property
    def averaged_column(self) -> str:
        """The name of the column that marks the rows averaged over; empty if all are."""
        partial = any(not each.conditional.rows.all() for each in self.plan.contrasts)
        return self.name("averaged") if partial else ""

    @cached_property
    def group_columns(self) -> tuple[str, str]:
        """The names of the columns that mark the two groups of a marginal hazard ratio."""
        return self.name("in_low"), self.name("in_high")

    def _marks(self, contrast: Contrast, frame: str) -> Iterator[str]:
        measure, fit, exposure = contrast.conditional, contrast.fit, contrast.conditional.exposure
        marked = {self.averaged_column: measure.rows} if self.averaged_column else {}
        if contrast.time is not None:
            sides = (group_rows(fit, exposure, x) for x in (measure.compared.low, measure.compared.high))
            marked |= zip(self.group_columns, sides, strict=True)
        for name, rows in marked.items():
            picked = self.picking(fit, rows, (exposure, *fit.spec.partners(exposure)), frame)
            yield self.assign(self.column(name, frame), picked)

    def varying(self, fit: Fit) -> str:
        """The condition that picks the rows outside the levels whose coefficient is infinite."""
        rows = ~np.any([limit.rows for limit in fit.space.limits], axis=0)
        return self.picking(fit, rows, [limit.variable.column for limit in fit.space.limits], "d")

    @cached_property
    def lone_coefficient(self) -> int | None:
        """The place of the coefficient that is the exposure's estimate throughout the script, if one is."""
        found = {(each.coefficient, each.conditional.compared.label) for each in self.plan.contrasts}
        return found.pop()[0] if len(found) == 1 and not self.badly_scaled else None

    def comparison(self, contrast: Contrast, frame: str, names: Sequence[str]) -> str:
        """Sets what the effect functions read: the variables with these `names` for the two values, their
        distance and the time, and the rows to average over."""
        compared, literal = contrast.conditional.compared, self.language.literal
        values = [compared.low, compared.high, compared.distance, contrast.time]
        if self.lone_coefficient is not None and not contrast.marginal:
            values = []
        said = [self.assign(n, literal(v)) for n, v in zip(names, values, strict=False) if v is not None]
        return lines(describe_contrast(contrast), *said, *self._marks(contrast, frame))

    @cached_property
    def badly_scaled(self) -> bool:
        """Whether the raw columns would cost a plain solver its digits, as powers of a year do."""
        spans = (fit.design.basis.span[:, fit.space.kept] for fit in self.plan.fits)
        return any(np.linalg.cond(span) > _ILL_CONDITIONED for span in spans)

    @cached_property
    def aliased(self) -> bool:
        return any(fit.space.rank < len(fit.space.columns) for fit in self.plan.fits)


def _among(tree: Node, values: Sequence[object]) -> Node:
    if len(values) == 1:
        return call("==", tree, trees.constant(values[0]))
    return call("is_in", tree, trees.vector(values))


def ratio_code(fit: Fit, natural: str, power: str) -> str:
    """A format that turns coefficients into ratios; empty if the model gives differences."""
    base = fit.scale.base
    return "" if base is None else natural if base == np.e else f"{base:g}{power}"
