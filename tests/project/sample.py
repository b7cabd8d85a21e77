"""What the `version-N.covary` files hold. They are never rewritten: they stand for users' own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from engine.analysis import Analysis, NamedModel, Trial
from engine.data import steps
from engine.data.dataset import Dataset, as_dataset
from engine.data.notes import Fix, Note
from engine.data.options import ReadOptions
from engine.model.spec import Imputation, ModelSpec, Variable

ROW = np.arange(60)
FRAME = pd.DataFrame(
    {
        "age": np.where(ROW == 4, 999, 30 + ROW * 7 % 41),
        "arm": np.array(["placebo", "drug", "Drug", "placebo"])[ROW % 4],
        "died": np.where(ROW % 5 < 3, "yes", "no"),
        "site": ROW % 3 + 1,
        "crp": np.where(ROW == 7, "<5", np.where(ROW == 9, "lost", (5 + ROW % 9).astype(str))),
        "born": [f"{row % 28 + 1}/3/1960" for row in ROW],
        "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(ROW * 11, "D"),
        "weight": 60.5 + ROW * 13 % 29,
        "later weight": 61.25 + ROW * 17 % 31,
        "days": 10 + ROW * 37 % 101,
    }
)
ARMS = pd.Index(["Drug", "drug", "placebo"], dtype="str")
ARM_CODES = ARMS.get_indexer(FRAME["arm"])
DATA = Dataset(
    as_dataset(FRAME)
    .frame.astype({"crp": "str", "born": "str"})
    .assign(arm=pd.Categorical.from_codes(ARM_CODES, ARMS)),
    name="étude.csv",
    labels={"weight": "Body weight"},
    units={"weight": "kg"},
    codes={"died": {"no": 0.0, "yes": 1.0}},
    value_labels={"age": {999.0: "unknown"}},
    notes=(
        Note("age has 999.", Fix("Treat as missing", (steps.SetMissing("age", (999.0,)),))),
        Note(
            "Commas were read as decimal marks.", Fix("Read as thousands", options=ReadOptions(decimal="."))
        ),
    ),
)
RECIPE = (
    steps.SetType("site", "factor"),
    steps.ReadDates("born", "dmy"),
    steps.SetLabel("age", "Age", "years"),
    steps.SetMissing("age", (999.0,)),
    steps.RecodeCells("crp", (("<5", 2.5), ("lost", None))),
    steps.RenameLevels("arm", (("Drug", "drug"),)),
    steps.OrderLevels("arm", ("placebo", "drug")),
    steps.FilterRows("age", "between", (31.0, 70.0)),
    steps.FilterRows("site", "not in", ("3",)),
    steps.FilterRows("seen", ">=", ("2020-01-05",)),
    steps.FilterExpression("weight > 61 | died == 1"),
    steps.DropRows((2, 11), "Entered twice"),
    steps.Cut("age", "age_band", (40.0, 55.0)),
    steps.Cut("weight", "weight_third", groups=3),
    steps.Rescale("age", "age_z", "standardise"),
    steps.Winsorise("crp", "crp_w", 5.0, 95.0),
    steps.Change("weight", "later weight", "gain", percent=True),
    steps.Compute("years", "years_between(born, seen)"),
    steps.Compute("days", "if_else(days > 100, 100, days)", overwrite=True),
)
ARM, AGE = Variable("arm"), Variable("age").then("center", 50)
ANALYSIS = Analysis(
    reading=ReadOptions(";", ",", 2, "cp1252", "Sheet 2", "dmy"),
    recipe=RECIPE,
    model=ModelSpec(
        Variable("days"),
        ((ARM,), (AGE,), (Variable("weight"),), (ARM, AGE)),
        "cox",
        status="died",
        event=("yes",),
        strata=("site",),
        ties="breslow",
        reference=(("arm", "drug"),),
        se="HC0",
        confidence=0.9,
    ),
    design="randomised",
    exposure="arm",
    precision=("weight",),
    mediators=("gain",),
    diagram="arm -> gain; gain -> days",
    kept=(
        NamedModel(
            "Rates",
            ModelSpec(
                Variable("died"),
                ((ARM,),),
                "poisson",
                intercept=False,
                exposure_time="days",
                sum_coded=("arm",),
                se="cluster",
                cluster="age",
            ),
        ),
    ),
    selected=NamedModel("Backward selection", ModelSpec(Variable("days").then("log"), ((ARM,),))),
    settings={"explore.part": "matrix", "explore.matrix": ("age", "weight"), "explore.table.analysed": False},
)

# Version 2 adds reading options, five kinds of step, a kept model's roles, trials, the ordinal family and
# the study's design.
WITH_GAIN = replace(ANALYSIS.named(), model=ANALYSIS.model.adding("gain"), mediators=())
DIED, BY_ID = ModelSpec(Variable("died"), ((ARM,),), "logistic"), {"se": "cluster", "cluster": "id"}
ANALYSIS_2 = replace(
    ANALYSIS,
    reading=replace(
        ANALYSIS.reading, header_rows=2, first_row=4, last_row=63, skip_columns=("note",), unmerged=("arm",)
    ),
    recipe=(
        *RECIPE,
        steps.ReadNumbers("crp", ","),
        steps.Confirm("died", "event", ("yes",)),
        steps.Confirm("weight", "unweighted"),
        steps.ToLong(
            "id",
            "visit",
            (0.0, 1.5),
            (("kg", ("weight_third", "")), ("z", ("age_z", "crp_w"))),
            numbered=True,
        ),
        steps.CarryValues("id", ("kg",)),
        steps.ToWide("id", "visit", (0.0, 1.5), ("z",)),
    ),
    model=replace(ANALYSIS.model, **BY_ID),
    design="matched",
    row="repeated",
    kept=(
        NamedModel("Bands", ModelSpec(Variable("age_band"), ((ARM,),), "ordinal"), "arm", (), ("gain",)),
        NamedModel("Survey", replace(DIED, weights="weight", sampling_strata="site", **BY_ID)),
        NamedModel("Sets", replace(DIED, strata=("site",))),
        NamedModel("Firth", replace(DIED, firth=True, frequency="days")),
        NamedModel("Trials", replace(DIED, outcome=Variable("days"), non_events="age")),
        NamedModel("GEE", replace(DIED, correlation="exchangeable", **BY_ID)),
        NamedModel("Mixed", ModelSpec(Variable("gain"), ((AGE,),), random_group="id", random_slope="age")),
    ),
    settings={**ANALYSIS.settings, "comparison.level": ("arm", "placebo")},
    trials=(Trial("mediators: gain", False, True, WITH_GAIN, ANALYSIS.named()),),
)

# Version 3 adds start times, people, competing events, imputation and two kinds of step.
TIMED = ModelSpec(Variable("stop"), ((ARM,),), "cox", status="died", event=("yes",), censored=("no",))
IMPUTATION = Imputation(30, ("age",), 7, ("gain",), "arm")
ANALYSIS_3 = replace(
    ANALYSIS,
    recipe=(
        *RECIPE,
        steps.FollowUpFromDates("born", "", "seen", unit="years", name="stop", status="died"),
        steps.SplitFollowUp("stop", "died", "no", 60.5, "period"),
    ),
    model=replace(TIMED, start="start", person="id"),
    precision=(),
    mediators=(),
    kept=(
        NamedModel("Fine–Gray", replace(TIMED, family="fine_gray")),
        NamedModel("Imputed", replace(TIMED, imputation=IMPUTATION), "arm", mediators=("gain",)),
    ),
    settings={"survival.horizon": ("stop", 61.0)},
)
