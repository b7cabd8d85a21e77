"""At which values, and over which rows, the Predictions page standardises."""

from dataclasses import dataclass
from functools import cached_property

from engine.analysis import Setting
from engine.arrays import Mask
from engine.confounding.covariates import covariates_of
from engine.confounding.scope import averaged_over, range_notes
from engine.inference.comparison import Comparison, Value, quartiles
from engine.inference.exposure_effect import averaged_rows
from engine.inference.predict import extrapolations
from engine.model.fit import Fit
from engine.study import Study
from engine.text import listing, plain
from ui.views.comparison import chosen_comparison, comparison_of, values_for
from ui.views.wording import sample_size

# It holds a column's name and then its values, so that they lapse when the column changes.
AT = Setting[tuple[str | float, ...]]("predictions.at", ())


@dataclass(frozen=True)
class Standardising:
    fit: Fit
    compared: Comparison
    typed: tuple[float, ...] = ()

    @property
    def column(self) -> str:
        return self.compared.column

    @cached_property
    def rows(self) -> Mask | None:
        """With a modifier, the exposed, as on every other page. All if the groups do not overlap."""
        rows = averaged_rows(self.fit, self.compared)
        return rows if rows.any() and not rows.all() else None

    @cached_property
    def at(self) -> tuple[float, ...] | None:
        """A number's values, where they are not its quartiles: those typed, or else the comparison's two."""
        if self.fit.groups(self.column):
            return None
        if self.typed:
            return self.typed
        ends = float(self.compared.low), float(self.compared.high)
        return None if ends == quartiles(self.fit, self.column) else ends

    @property
    def notes(self) -> list[str]:
        """Where a value lies outside the data."""
        if not (self.typed and self.at):
            return list(range_notes(self.fit, self.compared))
        return [note for value in self.at for note in extrapolations(self.fit, {self.column: value})]

    def name_of(self, value: Value) -> str:
        named = {each: name for name, each in self.fit.groups(self.column).items()}
        if value in named or isinstance(value, str):
            return named.get(value, str(value))
        return plain(value) if value in self.typed else f"{value:.5g}"

    @property
    def detail(self) -> str:
        """The method, and where the values come from if the user did not choose them."""
        is_chosen = self.fit.groups(self.column) or self.at
        return self.method if is_chosen else f"{self.method} The values are the quartiles."

    @property
    def method(self) -> str:
        """What the figures are adjusted for, and whom they are about."""
        fit = self.fit
        if not (others := covariates_of(fit, self.column)):
            return "The model adjusts for nothing else."
        if self.rows is None:
            over = f"all {sample_size(fit)}" + (", with their sampling weights" if fit.spec.weights else "")
        else:
            over = averaged_over(fit, self.compared, self.rows)
        if fit.spec.start and fit.sample.person:
            over += ", each person once"
        weights = ", weighted by time at risk" if fit.spec.exposure_time else ""
        return (
            f"The {fit.data.nouns} keep their own {listing(map(fit.data.label, others), 6)}, "
            f"and the predictions are averaged over {over}{weights}."
        )


def standardising(study: Study, column: str) -> Standardising:
    """The exposure follows the study's comparison, and any other predictor its own default."""
    is_exposure = column == study.analysis.exposure
    compared = comparison_of(study) if is_exposure else study.cached(chosen_comparison, study.fit, column)
    typed = (value for value in values_for(study, AT, column) if not isinstance(value, str))
    return Standardising(study.fit, compared, tuple(dict.fromkeys(map(float, typed))))
