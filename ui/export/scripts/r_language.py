"""R's spelling of values and expressions."""

from engine.prepare.rounding import DIGITS, TOLERANCE
from ui.export.scripts.language import Language

_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\t": "\\t"}


def _text(text: str) -> str:
    """R's reader turns a carriage return in a cell into a line feed."""
    letters = text.replace("\r\n", "\n").replace("\r", "\n")
    escaped = (_ESCAPES.get(c) or (c if c.isprintable() else f"\\U{{{ord(c):x}}}") for c in letters)
    return f'"{"".join(escaped)}"'


_HELPERS = {
    "finite": """
        # A division by zero, or the log of zero or less, gives a missing value.
        finite <- function(x) ifelse(is.finite(x), x, NA)
        """,
    "decimal": f"""
        # Where x differs from a short decimal only by the rounding error of numbers of this size,
        # it is that decimal. So 65.2 - 65 is 0.2, and stays on the same side of every cut.
        decimal <- function(x, size = abs(x)) {{
          size <- pmin(size, 1e9)
          power <- 10^({DIGITS - 1} - floor(log10(pmax(size, 1e-13))))
          short <- round(x * power) / power
          ifelse(is.finite(x) & abs(x - short) <= {TOLERANCE} * size, short, x)
        }}
        """,
    "plus": "plus <- function(a, b) decimal(a + b, pmax(abs(a), abs(b)))",
    "minus": "minus <- function(a, b) decimal(a - b, pmax(abs(a), abs(b)))",
    "tied": f"""
        # One value for fractions that differ only by rounding, such as 0.1 / 0.3 and 1.1 / 3.3.
        tied <- function(x) {{
          values <- sort(unique(x))
          values <- values[c(TRUE, diff(values) > {TOLERANCE} * abs(values[-1]) | is.infinite(values[-1]))]
          values[findInterval(x, values)]
        }}
        """,
    "is_in": """
        # As %in%, but missing where x is.
        is_in <- function(x, choices) ifelse(is.na(x), NA, x %in% choices)
        """,
    "as_text": """
        as_text <- function(x, format = "%.15g") ifelse(is.na(x), NA, sprintf(format, x + 0))
        """,
    "recode": """
        # Replace the values that have a name in `new`, and keep the others.
        recode <- function(x, new) ifelse(x %in% names(new), new[x], x)
        """,
    "read_time": """
        # A date with the time of day as a fraction of it.
        read_time <- function(x, ...) .Date(as.numeric(as.POSIXct(x, tz = "UTC", ...)) / 86400)
        """,
    "time_text": """
        time_text <- function(x, format) format(.POSIXct(round(as.numeric(x) * 86400), "UTC"), format)
        """,
    "rcs": """
        # Harrell's restricted cubic spline, which is straight beyond the outer knots.
        rcs <- function(x, knots) {
          k <- length(knots)
          cube <- function(knot) pmax(x - knot, 0)^3 / (knots[k] - knots[1])^2
          bend <- function(knot) {
            share <- (knots[k] - knot) / (knots[k] - knots[k - 1])
            cube(knot) - share * cube(knots[k - 1]) + (share - 1) * cube(knots[k])
          }
          unname(cbind(x, do.call(cbind, lapply(knots[1:(k - 2)], bend))))
        }
        """,
    "lspline": """
        # A linear spline whose coefficients are the slopes of its segments.
        lspline <- function(x, knots) {
          segment <- function(from, to) pmin(pmax(x, from), to) - from
          do.call(cbind, c(list(pmin(x, knots[1])), Map(segment, knots, c(knots[-1], Inf))))
        }
        """,
    "wald": """
        # Wald tests and intervals; df = Inf gives the normal distribution.
        wald <- function(estimate, std_error, df) {
          margin <- qt((1 + confidence) / 2, df) * std_error
          data.frame(
            estimate, std_error,
            statistic = estimate / std_error,
            p_value = 2 * pt(-abs(estimate / std_error), df),
            conf_low = estimate - margin,
            conf_high = estimate + margin
          )
        }
        """,
    "without": """
        # The formula without every term that holds one of these columns.
        without <- function(formula, columns) {
          holds_one <- function(term) any(all.vars(str2lang(term)) %in% columns)
          dropped <- Filter(holds_one, labels(terms(formula)))
          update(formula, paste(c(". ~ .", dropped), collapse = " - "))
        }
        """,
    "percent_change": """
        percent_change <- function(before, after) 100 * (before - after) / before
        """,
}

R = Language(
    text=_text,
    missing="NA",
    vector="c({})",
    assignment="<-",
    indent="  ",
    operators={
        "|": (" | ", 1),
        "&": (" & ", 2),
        **{name: (f" {name} ", 3) for name in ("==", "!=", "<", "<=", ">", ">=")},
        **{name: (f" {name} ", 4) for name in "+-"},
        **{name: (f" {name} ", 5) for name in "*/"},
        "^": ("^", 6),
    },
    functions={
        **{
            name: f"{name}({{0}})"
            for name in ("log", "log2", "log10", "exp", "sqrt", "abs", "floor", "ceiling", "round", "finite")
        },
        **{name: f"{name}({{0}}, na.rm = TRUE)" for name in ("mean", "median", "sd")},
        **dict.fromkeys(("count", "days", "as_number"), "as.numeric({0})"),
        **dict.fromkeys(("if_else", "choose"), "ifelse({0}, {1}, {2})"),
        **{name: f"{name}({{0}})" for name in ("decimal", "tied")},
        **{name: f"{name}({{0}}, {{1}})" for name in ("plus", "minus")},
        "substitute": "gsub({1}, {2}, {0}, fixed = TRUE)",
        "true": "TRUE",
        "neg": "-{0.atom}",
        "!": "!{0.atom}",
        "min": "pmin({0}, {1})",
        "max": "pmax({0}, {1})",
        "quantile": "quantile({0}, {1}, na.rm = TRUE)",
        "rank": 'rank({0}, na.last = "keep")',
        "is_missing": "is.na({0})",
        "is_in": "is_in({0}, {1})",
        "every_row": "rep({0}, nrow(d))",
        "pair": "{0} = {1}",
        "number_of": "unname(c({1})[{0}])",
        "recode": "recode({0}, c({1}))",
        "blank": "replace({0}, {1} %in% {2}, NA)",
        "cut": "as.character(cut(\n  {0}, {1},\n  labels = {2}\n))",
        "infinity": "Inf",
        "as_text": "as_text({0})",
        "zero_padded": 'as_text({0}, "%08.0f")',
        "unguard": 'sub("^\'", "", {0})',
        "date": "as.Date({0})",
        "date_time": "read_time({0})",
        "as_date": ".Date({0})",
        "read_date": "as.Date({0}, {1})",
        "read_time": "read_time({0}, format = {1})",
        "read_iso_time": "read_time({0})",
        "date_text": "format({0}, {1})",
        "time_text": "time_text({0}, {1})",
        "year": 'as.numeric(format(.Date({0}), "%Y"))',
        "month": 'as.numeric(format(.Date({0}), "%m"))',
        "keep": "d[which({0}), , drop = FALSE]",
        "without_rows": "d[!as.numeric(rownames(d)) %in% {0}, , drop = FALSE]",
    },
    helpers=_HELPERS,
)
