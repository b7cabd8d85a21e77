"""What competes with the event, and which model answers which question."""

from collections.abc import Iterator

from engine.model.fit import Fit
from engine.text import count, listing
from ui.views.blocks import Block, Note

_CAUSE_SPECIFIC = (
    "A cause-specific hazard ratio compares rates among those still free of every event, which suits "
    "questions of cause. For who ends up having the event, read the cumulative incidence."
)
_RECURRENT = (
    "A cause-specific hazard ratio compares rates among those who have had no competing event. For how many "
    "events people end up having, read the curves of mean events per person."
)
_SUBDISTRIBUTION = (
    "A Fine–Gray ratio shows who ends up having the event, which suits prognosis. It is no ratio of risks, "
    "and it also moves with the competing events: for questions of cause, use the cause-specific model."
)


def _competitors(fit: Fit) -> str:
    """`death`, or `status = 1 or 3`."""
    levels = listing(fit.response.competing_events, word="or")
    return levels if any(map(str.isalpha, levels.replace(" or ", ""))) else f"{fit.spec.status} = {levels}"


def counted(fit: Fit) -> str:
    assert fit.response.competing is not None
    events, competing = int(fit.response.y.sum()), int(fit.response.competing.sum())
    rest = "neither" if fit.spec.start else "censoring"  # a person may go on in another row
    return (
        f"Of {count(fit.n, 'row')}, {events:,} ended in the event, {competing:,} in a competing event "
        f"({_competitors(fit)}) and {fit.n - events - competing:,} in {rest}."
    )


def which_answers_what(fit: Fit) -> list[Block]:
    if fit.response.competing is None:
        return []
    reading = _CAUSE_SPECIFIC if fit.response.cause_specific else _SUBDISTRIBUTION
    return [Note(f"{counted(fit)} {_RECURRENT if fit.response.recurrent else reading}")]


def risk_source(fit: Fit) -> str:
    """Where predicted risks come from, if events compete."""
    if fit.response.cause_specific:
        return (
            "Risks are cumulative incidences from the cause-specific models together: this one, and one with "
            f"the same terms for each competing event ({_competitors(fit)})."
        )
    return "" if fit.response.competing is None else "Risks are the Fine–Gray model's cumulative incidences."


def methods(fit: Fit) -> Iterator[str]:
    if fit.response.competing is None:
        return
    event = f"competing event ({_competitors(fit)})"
    if fit.response.cause_specific:
        yield f"A {event} ended the time at risk, so the hazards are cause-specific."
    else:
        yield (
            f"After a {event} a person stayed in the risk sets, weighted by the Kaplan–Meier estimate of "
            f"remaining uncensored{' in their stratum' if fit.spec.strata else ''}."
        )
