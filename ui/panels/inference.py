"""The Model page's tests and bootstrap, each beside its controls."""

import streamlit as st

from engine.model.fit import Fit
from engine.model.refit import is_quick
from engine.model.spec import term_name
from engine.study import Study
from ui import controls, state
from ui.show import attempt, present
from ui.views.effects import term_label
from ui.views.model import inference as view


def tests(fit: Fit) -> None:
    present(view.terms, fit, controls.switch("Type of test", view.TEST_TYPE, view.TYPES))
    if fit.supports("sums_of_squares"):
        present(view.anova, fit)
    options = {term_name(term): term_label(fit.data, term) for term in fit.spec.terms}
    present(view.joint, fit, controls.several("Test these terms together", view.JOINT, options))


def comparisons(study: Study, fit: Fit) -> None:
    st.subheader("A linear combination", anchor=False)
    weights = dict(study[view.COMBINATION])

    def store(names: tuple[str, ...]) -> None:
        state.choose(view.COMBINATION, tuple((name, weights.get(name, 1.0)) for name in names))

    picked = controls.Binding("combined", tuple(weights), store)
    names = controls.several("Add up these coefficients", picked, fit.names)
    with st.container(horizontal=True):
        for name in names:
            weight = controls.to_entry(view.COMBINATION, name, float(weights[name]))
            controls.number(f"Weight of {name}", weight, width=220)
    present(view.combination, fit, study[view.COMBINATION])
    if factors := view.factors(fit):
        st.subheader("A factor's levels", anchor=False)
        with st.container(horizontal=True):
            factor = controls.select("Factor", view.FACTOR, controls.column_options(fit.data, factors))
            adjust = controls.switch("Adjust P values by", view.ADJUST, view.ADJUSTMENTS)
        present(view.levels, fit, factor, adjust)


def bootstrap(study: Study, fit: Fit) -> None:
    if not fit.names:
        st.caption("The model has no coefficients to resample.")
        return
    with st.container(horizontal=True, vertical_alignment="bottom"):
        reps = controls.number("Resamples", view.REPS, step=500)
        controls.number("Seed", view.SEED)
        quick = is_quick(fit, reps)
        wanted = controls.toggle("Include in the report" if quick else "Run the bootstrap", view.BOOTSTRAP)
    if quick or wanted:
        attempt(view.bootstrap_of, study)
