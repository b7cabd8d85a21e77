"""The Python script as far as the model and its DFBETAs. Formula strings are run as code, so it has none."""

import re
from collections.abc import Sequence
from functools import cached_property

from engine.model.coding import Coder
from engine.model.fit import Fit
from engine.model.layout import Column as Coefficient
from engine.model.layout import Layout
from engine.model.shapes import interval_names
from engine.model.spec import Variable
from engine.prepare.tree import Column, Node, Number, Text, call
from ui.export.scripts import trees
from ui.export.scripts.datafile import row_column, written_name
from ui.export.scripts.language import comment, fill, lines
from ui.export.scripts.python_fitting import fitting
from ui.export.scripts.python_language import PYTHON
from ui.export.scripts.remarks import describe_model
from ui.export.scripts.writer import Writer, ratio_code

_IMPORTS = {
    "np.": "import numpy as np",
    "pd.": "import pandas as pd",
    "sm.": "import statsmodels.api as sm",
    "optimize.": "from scipy import optimize",
    "stats.": "from scipy import stats",
}
_READ = """
    # The path starts at this script's folder or, in a notebook, at the working directory.
    folder = Path(__file__).parent if "__file__" in globals() else Path()

    # pandas' nullable types, "string" and "Float64", keep a comparison with a missing value missing.
    d = pd.read_csv(
        folder / <<name>>,
        <<options>>
        keep_default_na=False,
        na_values=<<missing>>,
        dtype=dict.fromkeys(<<texts>>, "string"),
    )
    <<numbering>>
    <<renamed>>
    d = d.astype(dict.fromkeys(<<numbers>>, "Float64"))
    """
_DESIGN = '''
    def <<name>>(d):
        """<<purpose>>"""
        x = <<start>>
        <<columns>>
        return pd.DataFrame(x, index=d.index, dtype=float)<<scaled>>
    '''
_TABLE = """
    x = <<design>>
    <<strata>>
    model, covariance, df = fit_model(x, d<<argument>>)
    beta = pd.Series(model.params, x.columns)
    coefficient_table = pd.DataFrame(wald(beta<<scaled>>, np.sqrt(np.diag(covariance))<<scaled>>, df))
    <<infinite>>
    print("\\nCoefficients", coefficient_table.to_string(), sep="\\n")
    """


class PythonModel(Writer):
    language = PYTHON

    def column(self, name: str, frame: str = "d") -> str:
        return f"{frame}[{PYTHON.literal(name)}]"

    def opening(self, body: str) -> str:
        imports = [line for use, line in _IMPORTS.items() if re.search(rf"\b{re.escape(use)}\w", body)]
        # A comment in the first two lines could declare an encoding, so the user's text comes later.
        return lines(
            '"""Repeats an analysis made in Covary. It needs pandas 3.1, NumPy, SciPy and statsmodels."""\n',
            comment(f"Data: {self.plan.trace.source.name}") + "\n",
            "from pathlib import Path\n",
            "\n".join(imports).replace("optimize\nfrom scipy import", "optimize,"),
        )

    def spaced(self, script: str) -> str:
        script = re.sub(r"(?<!\n)\n\n((?:#.*\n)*def )", r"\n\n\n\1", script)
        return re.sub(r"(?m)^( +return .*\n)\n(?=\S)", r"\1\n\n", script)

    def reading(self, texts: list[str], numbers: list[str]) -> list[str]:
        file, literal = self.file, PYTHON.literal
        written = {name: written_name(name) if file.copy else name for name in self.used}
        numbered = bool(file.copy and row_column(self.plan.trace.source))
        renamed = PYTHON.listed(
            f"{literal(old)}: {literal(new)}" for new, old in written.items() if old != new
        )
        options = lines(
            f"sep={literal(file.separator)}," * (file.separator != ","),
            f"decimal={literal(file.decimal)}," * (file.decimal != "."),
            "index_col=0," * numbered,
        )
        slots = {
            "name": literal(file.name),
            "options": options,
            "missing": PYTHON.values(file.missing),
            "texts": PYTHON.values(map(written.get, texts)),
            "numbering": "" if numbered else "d.index += 1  # rows are numbered from 1",
            "renamed": renamed and f"d = d.rename(columns={{{renamed}}})",
            "numbers": PYTHON.values(numbers),
        }
        return [fill(_READ, **slots)]

    def _part(self, coder: Coder, part: str | int, every_level: bool) -> Node:
        """One of a variable's columns: the indicator of a level, or a piece of a curve."""
        column, shape = coder.variable.column, coder.expansion
        numeric = self.plan.trace.data.kinds[column] == "numeric"
        values = self.shaped(coder.variable, coder.transforms) if numeric else Column(column)
        if isinstance(part, int):
            if shape is None or (shape.name == "poly" and not part):
                return values
            if shape.name == "poly":
                return call("^", values, Number(part + 1))
            return trees.source(f"{shape.name}({self.code(values)}, {self._knots[coder.variable]})[{part}]")

        def indicator(level: str) -> Node:
            if coder.knots:
                group = f"np.searchsorted({self._knots[coder.variable]}, {self.code(values)})"
                return trees.source(f"({group} == {interval_names(coder.knots).index(level)}).astype(float)")
            test = call("==", call("as_text", values) if numeric else values, Text(level))
            return call("count", test)

        if coder.sum_coded and not every_level:
            return call("-", indicator(part), indicator(coder.reference))
        return indicator(part)

    @cached_property
    def _knots(self) -> dict[Variable, str]:
        coders = self.plan.fits[0].design.layout.coders.items()
        return {
            variable: self.constant(
                f"{variable.column}_{'cuts' if c.levels else 'knots'}", trees.vector(c.knots)
            )
            for variable, c in coders
            if c.knots
        }

    def _coefficient(self, coefficient: Coefficient, layout: Layout) -> str:
        """A product names the columns that it multiplies, where the model has them."""
        term, factors = coefficient.term, []
        for variable, part in zip(term, coefficient.parts, strict=True):
            coder, full = layout.coders[variable], (term, variable) in layout.every_level
            own = [each.name for each in layout.columns if (each.term, each.parts) == ((variable,), (part,))]
            if len(term) > 1 and own and not coder.sum_coded:
                factors.append(self.column(own[0], "x"))
            else:
                factor = PYTHON.source(self._part(coder, part, full), self.column)
                factors.append(factor.atom if len(term) > 1 else factor.text)
        return f"{self.column(coefficient.name, 'x')} = {' * '.join(factors) or '1.0'}"

    def design(self, name: str, purpose: str, fit: Fit, known: Sequence[str] = ()) -> str:
        """A function from rows to the model's matrix. `design` has the `known` columns already."""
        layout = fit.design.layout
        columns = [self._coefficient(each, layout) for each in layout.columns if each.name not in known]
        start, scaled = (
            "dict(design(d))" if known else "{}",
            " / SCALE" * (self.badly_scaled and name == "design"),
        )
        return fill(_DESIGN, name=name, purpose=purpose, start=start, columns=lines(*columns), scaled=scaled)

    def matrix(self, code: str) -> str:
        return f"independent({code})" if self.aliased else code

    def _outcome(self, fit: Fit) -> str:
        if fit.spec.status:
            time = self.column(fit.spec.outcome.column)
            value = (
                f"{time}.to_numpy(float), {PYTHON.source(self.event(fit), self.column).atom}.to_numpy(bool)"
            )
        else:
            tree = (
                self.event(fit)
                if fit.response.event
                else self.shaped(fit.spec.outcome, fit.response.transforms)
            )
            value = f"{PYTHON.source(tree, self.column).atom}.to_numpy(float)"
        return "def outcome(d):\n    return " + value.replace('.astype("Float64").to_numpy', ".to_numpy")

    def _tied_times(self, fit: Fit) -> str:
        time = self.column(fit.spec.outcome.column)
        note = "# Times that differ only by rounding are tied, as in R's survival package."
        return lines(note, self.assign(time, f"tied({time}, gap=1.5e-8 * {time}.mean())"))

    def _infinite(self, fit: Fit) -> str:
        if not fit.space.limits:
            return ""
        finite = PYTHON.values(fit.names)
        return lines(f"infinite = x.columns.difference({finite})", "coefficient_table.loc[infinite] = np.nan")

    def _scale(self, fit: Fit) -> str:
        sizes = abs(fit.design.layout.encode(fit.frame)).max(axis=0)
        note = "# These columns differ so much in size that statsmodels would lose its digits."
        powers = PYTHON.listed(f"{size or 1:.0e}" for size in sizes)
        return lines(note, f"SCALE = pd.Series([{powers}], {PYTHON.values(fit.design.layout.names)})")

    def model(self, fit: Fit) -> list[str]:
        cox = not fit.family.has_leverage
        design = self.design("design", "The model's matrix, with a column for each coefficient.", fit)
        outcome, ratios = self._outcome(fit), ratio_code(fit, "np.exp({})", " ** {}")
        table = fill(
            _TABLE,
            design=self.matrix("design(d)"),
            strata="strata = stratum(d[STRATA])" * cox,
            argument=", strata" * cox,
            infinite=self._infinite(fit),
            scaled=" / SCALE[x.columns]" * self.badly_scaled,
        )
        ratios = ratios.format('coefficient_table[["estimate", "conf_low", "conf_high"]]')
        return [
            self.constants(),
            lines(
                "# Keep the rows that have every variable.",
                self.dates_as_text(),
                f"d = d.dropna(subset={PYTHON.values(fit.spec.columns)})",
                'print("Rows analysed:", len(d))',
            ),
            self._tied_times(fit) if cox else "",
            lines(
                describe_model(fit),
                f"CONFIDENCE = {PYTHON.literal(fit.spec.confidence)}",
                f"STRATA = {PYTHON.values(fit.spec.strata)}" * cox,
                self._scale(fit) if self.badly_scaled else "",
            ),
            outcome,
            design,
            fitting(fit)[0],
            table,
            ratios and f'ratios = {ratios}\nprint("\\nAs ratios", ratios.to_string(), sep="\\n")',
        ]

    def dfbetas(self, fit: Fit) -> list[str]:
        return [
            lines(
                "# How far each row moves each coefficient, in classical standard errors.",
                fitting(fit)[1],
                "dfbeta_table = pd.DataFrame(steps / np.sqrt(np.diag(unscaled)), x.index, x.columns)",
                "dfbeta_table[infinite] = np.nan" * bool(fit.space.limits),
            ),
            fill(
                """
                largest = dfbeta_table.abs().max(axis=1).nlargest(10).index
                print("\\nDFBETAs of the most influential rows, by their number in the file")
                print(dfbeta_table.loc[largest].to_string())
                """
            ),
        ]
