"""Questions about the study: whether the rows are groups, a weighted sample, matched or repeated."""

from collections.abc import Iterator
from dataclasses import replace

from ..data.dataset import Dataset
from ..data.edit import free_name
from ..data.levels import as_factor
from ..data.steps import Compute, Confirm
from ..designs import by_person, in_sets, person_of, with_parts
from ..families import family_named, takes, with_family
from ..model.sample import complete_rows
from ..model.spec import ModelSpec, Variable
from ..prepare.people import People
from ..text import count, listing, quoted
from . import evidence
from .answers import Answer, Question
from .conditions import equals
from .intervals import reversed_rows, start_times, whose_intervals
from .survey import about_sampling, about_weights, as_survey

_MOST_BLOCKS, _RARE = 15, 0.1


def about_design(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """The first that is open, since its answer often settles the others."""
    askers = (
        _declared_weight,
        _events_of_trials,
        _frequencies,
        about_weights,
        about_sampling,
        _matched,
        start_times,
        reversed_rows,
        whose_intervals,
        _repeated,
        _repeated_groups,
        _reused_numbers,
    )
    found = (question for ask in askers for question in ask(data, spec))
    if first := next((question for question in found if not question.is_answered(data)), None):
        yield first


def _is_weighted(spec: ModelSpec) -> bool:
    return bool(spec.frequency or spec.non_events or spec.weights)


def _as_frequency(data: Dataset, spec: ModelSpec, column: str) -> Answer:
    label = f"{column} counts people: {data[column].sum():,.0f} in all"
    return Answer(label, model=with_parts(spec, frequency=column))


def _declared_weight(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    column = evidence.declared_weight(data)
    if column and not _is_weighted(spec) and column != spec.outcome.column:
        counts = [_as_frequency(data, spec, column)] if evidence.are_counts(data, column) else []
        yield Question(
            f"What kind of weight is {column}?",
            f"The SPSS file was saved with its cases weighted by {column}.",
            "These results ignore it, and count each row as one person.",
            (*counts, as_survey(data, spec, column), Answer("Ignore it", (Confirm(column, "unweighted"),))),
        )


def _frequencies(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    if _is_weighted(spec):
        return
    for column, crossed in evidence.frequencies(data, spec.outcome.column):
        sign = f"No combination of {listing(crossed)} occurs twice"
        if data.frame.duplicated(crossed).any():
            sign = f"{column} is named like a count and stands beside categories only"
        yield Question(
            f"Is each row a group, whose people {column} counts?",
            f"{sign}, as in a table, and {column} holds whole numbers.",
            f"These results count each of the {len(data.frame):,} rows as one person.",
            (
                _as_frequency(data, spec, column),
                Answer("No, a row is a person", (Confirm(column, "unweighted"),)),
            ),
        )


def _events_of_trials(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    outcome = spec.outcome.column
    if _is_weighted(spec) or spec.status or spec.exposure_time:
        return
    if not (found := evidence.trials(data, outcome)):
        return
    events, total, others = found.events, found.total, found.non_events
    if events != outcome:
        sign = f"{outcome} is {events} as a share of {total}."
    elif total:
        sign = f"{events} and {others} add up to {total}." if others else f"{events} never exceeds {total}."
    else:
        sign = f"{events} and {others} both hold counts."
    yes = as_trials(data, spec, found)
    sampled = replace(yes, label="Yes, in a case-control study", design="case_control")
    answers = [sampled, yes] if others in evidence.named(data, evidence.CONTROLS) else [yes]
    text = f"Does {events} count the events in a group of {total or f'{events} + {others}'} people?"
    sign += " Events out of trials need a logistic model, in which a larger group counts for more."
    no = Answer("No", (Confirm(outcome, "no_trials"),))
    if total and not others and events == outcome:
        answers.append(as_rates(spec, total))
        no = Answer("No, neither", (*no.steps, Confirm(outcome, "no_rate")))
        if (data[events] / data[total]).max() < _RARE:
            text = f"Is {total} the time at risk in which {events} was counted, or a number of people?"
            sign = f"{events} is under a tenth of {total} in every row, as with events in person-years."
            answers = [answers[-1], replace(yes, label=f"{events} is out of {total} people")]
    yield Question(text, sign, "These results take no account of the groups' sizes.", (*answers, no))


def as_trials(data: Dataset, spec: ModelSpec, found: evidence.Trials) -> Answer:
    events, total, others = found.events, found.total, found.non_events
    name = others or free_name(data, "non_events")
    steps = (Compute(name, f"{quoted(total)} - {quoted(events)}"),) if total and not others else ()
    model = replace(_in_family(spec, "logistic"), outcome=Variable(events), event=())
    return Answer("Yes, events out of trials", steps, with_parts(model, non_events=name))


def as_rates(spec: ModelSpec, time: str) -> Answer:
    model = spec if takes(spec, "exposure_time") else _in_family(spec, "poisson")
    return Answer(f"{time} is time at risk", model=with_parts(model, exposure_time=time))


def _in_family(spec: ModelSpec, family: str) -> ModelSpec:
    model = with_family(spec, family)
    return by_person(model, spec.random_group) if spec.random_group else model


def _allowed_for(data: Dataset, spec: ModelSpec) -> set[str]:
    """The columns each of whose values has a level of its own in the model."""
    factors = (v.column for v in spec.variables if data.kinds[v.column] == "factor" or v.has("factor"))
    return {*factors, *spec.strata}


def _matched(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    outcome = spec.outcome.column
    if spec.strata or spec.status or person_of(spec) or _is_weighted(spec):
        return
    if sets := evidence.matched_sets(data, outcome):
        column, share = sets.column, "Each" if sets.regular == sets.size else f"{sets.regular:,}"
        model = spec if family_named(spec.family).outcome == "binary" else with_family(spec, "logistic")
        yield Question(
            f"Were cases and controls matched, in the sets that {column} names?",
            f"{share} of the {sets.size:,} values of {column} {'has' if share == 'Each' else 'have'} exactly "
            f"{count(sets.cases, 'row')} with one value of {outcome}, and the rest with the other. "
            "A case should then be compared with its own controls.",
            "These results ignore the matching, which can bias an odds ratio.",
            (
                Answer("Yes, they were matched", model=in_sets(model, column)),
                Answer("No", (Confirm(column, "independent"),)),
            ),
        )


def about_cases(data: Dataset, spec: ModelSpec) -> tuple[Question, ...]:
    """For a study that is said to be observational, or of which nothing is said. The model cannot tell."""
    outcome = spec.outcome.column
    if spec.status or spec.strata or spec.weights or outcome not in data.kinds:
        return ()
    if not (sign := evidence.cases(data, outcome)):
        return ()
    question = Question(
        "Were people chosen as cases and controls?",
        f"{sign} If so, the share of cases was set by the study and is no risk: only odds ratios hold.",
        "These results give risks, as if people had been chosen whatever their outcome.",
        (
            Answer("Yes, a case-control study", design="case_control"),
            Answer("No, whatever their outcome", (Confirm(outcome, "not_chosen"),)),
        ),
    )
    return () if question.is_answered(data) else (question,)


def _repeated(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    if person_of(spec) or spec.matched_sets or spec.frequency or spec.non_events:
        return
    found = evidence.repeating(data, spec.columns)
    column = next((name for name in found if name not in (spec.outcome.column, spec.status)), None)
    if column in _allowed_for(data, spec):
        return
    if column:
        sizes, sign = found[column], ""
    elif not spec.weights and (pair := evidence.alike(data, spec)):
        column = pair[0].column
        sizes = People(data, column).rows_each(complete_rows(data, spec.columns)[0])
        sizes = sizes[sizes > 0]
        series = f" cover the values of {pair[1].column}, and" if pair[1] else ""
        sign = f"Those that share one{series} are alike in {spec.outcome.column}. "
    else:
        return
    adjusted = spec.adding(column)
    if data.kinds[column] == "numeric":
        adjusted = adjusted.reshaping(Variable(column).then("factor"))
    is_block = sign and len(sizes) <= _MOST_BLOCKS and data.kinds[column] in ("numeric", "factor")
    yield Question(
        f"Do rows with the same {column} belong to one person?",
        f"The model's {sizes.sum():,} rows have only {len(sizes):,} values of {column}, with up to "
        f"{sizes.max():,} rows each. {sign}Rows from one person, animal or plot say less than as many "
        "separate ones would.",
        "These results treat every row as a different person, so their intervals can be wrong.",
        (
            Answer("Yes, one person", model=by_person(spec, column), row="repeated"),
            Answer("They share a family or the like", model=by_person(spec, column, "cluster")),
            *([Answer("It is a block or a treatment: adjust for it", model=adjusted)] if is_block else []),
            Answer("No, they are independent", (Confirm(column, "independent"),)),
        ),
    )


def _repeated_groups(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """Events out of trials, counted several times in one herd or village."""
    if not spec.non_events or person_of(spec) or spec.matched_sets:
        return
    found = evidence.repeating(data.counted.table if data.counted else data, spec.columns)
    column = next((name for name in found if name not in spec.reserved), None)
    if column and column not in _allowed_for(data, spec):
        sizes = found[column]
        yield Question(
            f"Do the table's rows with the same {column} belong together?",
            f"Its {sizes.sum():,} rows have only {len(sizes):,} values of {column}, with up to "
            f"{sizes.max():,} rows each. Those counted in one herd, village or the like say less than as "
            "many separate ones would.",
            "These results treat everyone counted as independent, so their intervals can be wrong.",
            (
                Answer(f"Yes, cluster the errors by {column}", model=by_person(spec, column, "cluster")),
                Answer("No, they are independent", (Confirm(column, "independent"),)),
            ),
        )


def _reused_numbers(data: Dataset, spec: ModelSpec) -> Iterator[Question]:
    """A survey's units are always taken within their strata."""
    person = None if spec.weights else person_of(spec)
    if not person or data.kinds[person] != "numeric" or not (found := evidence.numbered_within(data, person)):
        return
    site, sign, people = found
    name, step = free_name(data, f"{site}_{person}"), 10 ** len(f"{data[person].max():.0f}")
    if data.kinds[site] == "numeric":
        offset = f"{step} * {quoted(site)}"
    else:
        levels = enumerate(as_factor(data[site]).cat.categories, 1)
        offset = " + ".join(f"{place * step} * ({equals(data, site, level)})" for place, level in levels)
    parts = (part for part in ("random_group", "cluster", "person") if getattr(spec, part) == person)
    model = with_parts(spec, **dict.fromkeys(parts, name))
    yield Question(
        f"Does {person} start again in each {site}?",
        f"The same {person} occurs with different values of {site}, and then with a different {sign}. "
        f"Alone it names {data[person].nunique():,} people; with {site}, {people:,}.",
        f"These results take all rows with the same {person} as one person's.",
        (
            Answer(
                f"Yes, there are {people:,} people", (Compute(name, f"{offset} + {quoted(person)}"),), model
            ),
            Answer("No, they are the same people", (Confirm(person, "same_people"),)),
        ),
    )
