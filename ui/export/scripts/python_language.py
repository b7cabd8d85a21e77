"""Python's spelling of values and expressions. pandas' nullable types give missing values R's logic."""

from engine.prepare.rounding import DIGITS, TOLERANCE
from ui.export.scripts.language import Language


def _text(text: str) -> str:
    escaped = ('\\"' if c == '"' else c if c == "'" else repr(c)[1:-1] for c in text)
    return f'"{"".join(escaped)}"'


_HELPERS = {
    "finite": '''
        def finite(x):
            """A division by zero, or the log of zero or less, gives a missing value."""
            return x.where(np.isfinite(x).fillna(False))
        ''',
    "decimal": f'''
        def decimal(x, size=None):
            """Where x differs from a short decimal only by the rounding error of numbers of this
            size, it is that decimal. So 65.2 - 65 is 0.2, and stays on the same side of every cut."""
            size = (abs(x) if size is None else size).clip(upper=1e9)
            power = 10 ** ({DIGITS - 1} - np.floor(np.log10(size.clip(lower=1e-13))))
            short = (x * power).round() / power
            return x.mask((abs(x - short) <= {TOLERANCE} * size).fillna(False), short)
        ''',
    "plus": """
        def plus(a, b):
            return decimal(a + b, np.maximum(abs(a), abs(b)))
        """,
    "minus": """
        def minus(a, b):
            return decimal(a - b, np.maximum(abs(a), abs(b)))
        """,
    "tied": f'''
        def tied(x, gap=None):
            """One value for numbers that differ only by rounding, such as 0.1 / 0.3 and 1.1 / 3.3."""
            values = x.astype(float).sort_values()
            is_same = values.diff() <= ({TOLERANCE} * abs(values) if gap is None else gap)
            first = values.mask(is_same & np.isfinite(values)).ffill().mask(values.isna())
            return first[x.index].astype("Float64")
        ''',
    "is_in": '''
        def is_in(x, choices):
            """As `isin`, but missing where x is."""
            return x.isin(choices).astype("boolean").mask(x.isna())
        ''',
    "every_row": '''
        def every_row(value, dtype):
            """A column of `d` that holds this value."""
            return pd.Series(value, index=d.index).astype(dtype)
        ''',
    "if_else": '''
        def if_else(test, yes, no, dtype="Float64"):
            """Missing where the test is."""
            chosen = every_row(no, dtype).mask(test.fillna(False), every_row(yes, dtype))
            return chosen.mask(test.isna())
        ''',
    "as_text": """
        def as_text(x, format="{:.15g}"):
            return (x + 0.0).map(format.format, na_action="ignore").astype("string")
        """,
    "days": '''
        def days(date):
            """Days since 1970."""
            return every_row((date - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1), "Float64")
        ''',
    "as_date": """
        def as_date(number_of_days):
            return pd.to_datetime((number_of_days.astype(float) * 86_400_000).round(), unit="ms")
        """,
    "rcs": '''
        def rcs(x, knots):
            """Harrell's restricted cubic spline, which is straight beyond the outer knots."""

            def cube(knot):
                return np.maximum(x - knot, 0) ** 3 / (knots[-1] - knots[0]) ** 2

            def bend(knot):
                share = (knots[-1] - knot) / (knots[-1] - knots[-2])
                return cube(knot) - share * cube(knots[-2]) + (share - 1) * cube(knots[-1])

            return [x, *map(bend, knots[:-2])]
        ''',
    "lspline": '''
        def lspline(x, knots):
            """A linear spline whose coefficients are the slopes of its segments."""
            segments = zip(knots, [*knots[1:], np.inf])
            return [np.minimum(x, knots[0]), *(x.clip(low, high) - low for low, high in segments)]
        ''',
    "independent": '''
        def independent(x):
            """Without the columns that are combinations of earlier ones, as R leaves them out."""
            kept = []
            for name in x:
                block = x[[*kept, name]]
                scaled = block / np.maximum(np.linalg.norm(block, axis=0), 1e-300)
                if np.linalg.matrix_rank(scaled, tol=1e-9) > len(kept):
                    kept.append(name)
            return x[kept]
        ''',
    "wald": '''
        def wald(estimate, std_error, df):
            """Wald tests and intervals; df = inf gives the normal distribution."""
            margin = stats.t.ppf((1 + CONFIDENCE) / 2, df) * std_error
            return {
                "estimate": estimate,
                "std_error": std_error,
                "statistic": estimate / std_error,
                "p_value": 2 * stats.t.sf(abs(estimate / std_error), df),
                "conf_low": estimate - margin,
                "conf_high": estimate + margin,
            }
        ''',
    "percent_change": """
        def percent_change(before, after):
            return 100 * (before - after) / before
        """,
}

PYTHON = Language(
    text=_text,
    missing="pd.NA",
    vector="[{}]",
    assignment="=",
    indent="    ",
    operators={
        **{name: (f" {name} ", 1) for name in ("==", "!=", "<", "<=", ">", ">=")},
        "|": (" | ", 2),
        "&": (" & ", 3),
        **{name: (f" {name} ", 4) for name in "+-"},
        **{name: (f" {name} ", 5) for name in "*/"},
        "^": (" ** ", 6),
    },
    functions={
        **{name: f"np.{name}({{0}})" for name in ("log", "log2", "log10", "exp", "sqrt", "abs", "floor")},
        **{name: f"{{0.atom}}.{name}()" for name in ("mean", "median", "round", "rank")},
        **{name: f"{name}({{0}})" for name in ("finite", "days", "as_date", "as_text", "decimal", "tied")},
        **{name: f"{name}({{0}}, {{1}})" for name in ("plus", "minus")},
        "substitute": "{0}.str.replace({1}, {2})",
        **{name: f'{{0.atom}}.dt.{name}.astype("Float64")' for name in ("year", "month")},
        **dict.fromkeys(("date", "date_time"), "pd.Timestamp({0})"),
        **dict.fromkeys(("read_date", "read_time"), "pd.to_datetime({0}, format={1})"),
        **dict.fromkeys(("date_text", "time_text"), '{0.atom}.dt.strftime({1}).astype("string")'),
        **dict.fromkeys(("count", "as_number"), '{0.atom}.astype("Float64")'),
        "ceiling": "np.ceil({0})",
        "sd": "{0.atom}.std()",
        "if_else": "if_else({0}, {1}, {2})",
        "choose": "if_else({0}, {1}, {2}, {3})",
        "true": "True",
        "neg": "-{0.atom}",
        "!": "~{0.atom}",
        "min": "np.minimum({0}, {1})",
        "max": "np.maximum({0}, {1})",
        "quantile": "{0.atom}.quantile({1})",
        "is_missing": '{0.atom}.isna().astype("boolean")',
        "is_in": "is_in({0}, {1})",
        "every_row": "every_row({0}, {1})",
        "pair": "{0}: {1}",
        "number_of": '{0}.map({{{1}}}).astype("Float64")',
        "recode": "{0}.replace({{{1}}})",
        "blank": "{0}.mask({1}.isin({2}))",
        "cut": 'pd.cut(\n    {0.atom}.astype(float),\n    {1},\n    labels={2},\n).astype("string")',
        "infinity": "np.inf",
        "zero_padded": 'as_text({0}, "{{:08.0f}}")',
        "unguard": '{0}.str.removeprefix("\'")',
        "read_iso_time": 'pd.to_datetime({0}, format="ISO8601")',
        "keep": "d[{0}]",
        "without_rows": "d[~d.index.isin({0})]",
    },
    helpers=_HELPERS,
)
