"""Which variables the Explore page shows, and its plots for the report."""

from engine.analysis import Setting
from engine.explore.groups import is_categorical, summarisable
from engine.study import Study
from ui.views.blocks import Block, Note
from ui.views.explore.distributions import distributions_view
from ui.views.explore.relations import MOST_IN_MATRIX, candidates_view
from ui.views.explore.table_one import analysis_columns, chosen_columns

PART = Setting("explore.part", "table", navigation=True)
# `None` follows the analysis.
DISTRIBUTIONS = Setting[tuple[str, ...] | None]("explore.distributions", None)
CANDIDATES = Setting[tuple[str, ...] | None]("explore.candidates", None)
MATRIX = Setting[tuple[str, ...] | None]("explore.matrix", None)

MOST_PANELS = 24


def distribution_columns(study: Study) -> tuple[str, ...]:
    return chosen_columns(study, DISTRIBUTIONS, analysis_columns(study))[:MOST_PANELS]


def candidate_options(study: Study) -> list[str]:
    """Columns that have values and are no part of the outcome."""
    data, model = study.data, study.model
    return [name for name in summarisable(data) if name not in model.outcomes and data[name].count()]


def candidate_columns(study: Study) -> tuple[str, ...]:
    offered = set(candidate_options(study))
    chosen = chosen_columns(study, CANDIDATES, analysis_columns(study))
    return tuple(name for name in chosen if name in offered)[:MOST_PANELS]


def matrix_columns(study: Study) -> tuple[str, ...]:
    """By default the analysis's measurements or, if there are not two, the file's first."""
    data = study.data

    def measured(names: list[str]) -> list[str]:
        return [
            name for name in names if data.kinds.get(name) == "numeric" and not is_categorical(data, name)
        ]

    default = list(dict.fromkeys(measured(analysis_columns(study))))
    if len(default) < 2:
        default += measured(data.columns("numeric")[:20])
    chosen = chosen_columns(study, MATRIX, default)
    return tuple(name for name in chosen if data.kinds[name] == "numeric")[:MOST_IN_MATRIX]


def unweighted_note(study: Study) -> list[Block]:
    """In a survey, a note that the plots which check the recorded values are not weighted."""
    if not (study.analysis.model and study.model.weights):
        return []
    return [Note("This describes the rows as sampled, without weights. Table 1 describes the population.")]


def report(study: Study) -> list[Block]:
    """Table 1 and the flow of rows have sections of their own."""
    blocks: list[Block] = []
    if columns := distribution_columns(study):
        blocks += [*unweighted_note(study), *study.cached(distributions_view, study.data, columns)]
    if study.analysis.model and (columns := candidate_columns(study)):
        blocks += study.cached(candidates_view, study.data, study.model, columns)
    return blocks
