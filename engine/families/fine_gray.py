"""Fine and Gray's model of the subdistribution hazard: Cox's, with other risk sets."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import pandas as pd

from ..data.dataset import Dataset
from ..errors import CovaryError
from ..model.family import Capability
from ..model.response import Response
from ..model.spec import ModelSpec
from ..model.statistics import Formulas
from .cox import CoxFit, hazard_scale, time_to_event

_NO_LIKELIHOOD = "Its weights leave no true likelihood."
_REASONS: dict[Capability, str] = {
    "information_criteria": f"{_NO_LIKELIHOOD} So there is no AIC or BIC: choose terms by their P values.",
    "prediction_error": f"{_NO_LIKELIHOOD} Use the cause-specific Cox model.",
    "predictor_powers": f"{_NO_LIKELIHOOD} Try a spline or a logarithm.",
}
_STATISTICS = ("n", "df_residual", "per_parameter", "events")


def _subdistribution(spec: ModelSpec, data: Dataset, frame: pd.DataFrame) -> Response:
    if spec.start:
        raise CovaryError(
            "A Fine–Gray model needs one row for each person, followed from time 0: people stay in it after "
            "a competing event, when they have no more rows. With start times, use a cause-specific Cox "
            "model.",
            column=spec.outcome.column,
            ways_out=("suggested_family",),
        )
    response = time_to_event(spec, data, frame)
    if response.competing is None:
        return response
    censoring = ~response.competing & (response.y == 0)
    return replace(response, scale=hazard_scale("subdistribution"), censoring=censoring)


class FineGrayFit(CoxFit):
    family = replace(
        CoxFit.family,
        name="fine_gray",
        title="Fine–Gray",
        suits="risk, with competing events",
        respond=_subdistribution,
        features=CoxFit.family.features - {"prediction_error"},
        errors=("HC0", "cluster"),
    )

    @property
    def refusals(self) -> Mapping[Capability, str]:
        return {**super().refusals, **self.family.unavailable(_REASONS)}

    def _formulas(self) -> Formulas:
        return {name: formula for name, formula in super()._formulas().items() if name in _STATISTICS}

    def _notes(self) -> Iterator[str]:
        yield from super()._notes()
        if self.response.competing is None:
            yield (
                f"No value of {self.spec.status} competes with the event in these rows, so this is an "
                "ordinary Cox model with robust errors."
            )
