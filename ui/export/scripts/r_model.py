"""The R script as far as the model and its DFBETAs."""

import re
from collections import Counter
from functools import cached_property

from engine.model.coding import Coder
from engine.model.fit import Fit
from engine.model.shapes import interval_names
from engine.model.spec import Term, Variable
from engine.prepare.tree import Call, Node
from engine.text import listing
from ui.export.scripts import trees
from ui.export.scripts.datafile import row_column, written_name
from ui.export.scripts.language import comment, fill, lines
from ui.export.scripts.r_language import R
from ui.export.scripts.remarks import describe_model
from ui.export.scripts.writer import Writer, ratio_code

_FITS = {
    "linear": "lm(formula, data<<tolerance>>)",
    "logistic": "glm(formula, binomial, data<<control>>)",
    "poisson": "glm(formula, poisson, data<<control>>)",
    "negative_binomial": "glm.nb(formula, data<<control>>)",
    "cox": "coxph(formula, data, ties = <<ties>><<robust>>, model = TRUE)",
}
_LIBRARIES = {"survival": "coxph", "MASS": "glm.nb", "sandwich": "vcovHC|vcovCL"}
_GLM_DFBETAS = """
    # The one-step form: (X'WX)^-1 x u / (1 - h), where u is the row's score and h its leverage.
    x <- model.matrix(model)[, names(beta), drop = FALSE]
    classical <- vcov(model, complete = FALSE)
    scores <- residuals(model, "working") * weights(model, "working")
    steps <- x %*% classical * scores / (1 - hatvalues(model))
    dfbeta_table <- sweep(steps, 2, sqrt(diag(classical)), "/")
    """
_COX_DFBETAS = """
    dfbeta_table <- as.matrix(residuals(model, "dfbetas"))[, !is.na(coef(model)), drop = FALSE]
    dimnames(dfbeta_table) <- list(rownames(d), names(beta))
    """
_INFINITE = """
    # A coefficient has an estimate only if the rows where the outcome varies can give one.
    x <- model.matrix(model)[<<rows>>, names(beta), drop = FALSE]
    informative <- qr(<<constant>>)
    infinite <- setdiff(names(beta), colnames(informative$qr)[seq_len(informative$rank)])
    coefficient_table[infinite, ] <- NA
    """


class RModel(Writer):
    language = R
    reserved = frozenset(
        "if else repeat while function for in next break TRUE FALSE NULL Inf NaN NA "  # noqa: SIM905
        "NA_integer_ NA_real_ NA_character_ NA_complex_".split()
    )

    @cached_property
    def _names(self) -> dict[str, str]:
        """R joins a factor's name to its level, so `x` at level 1 must not meet a column `x1`."""
        coders = {v.column: c for fit in self.plan.fits for v, c in fit.design.layout.coders.items()}
        joined = {
            name: {name + level for level in (*coder.levels, *map(str, range(len(coder.levels))))}
            for name, coder in coders.items()
        }
        uses = Counter([*coders, *(each for names in joined.values() for each in names)])
        return {
            name: self.name(f"{name}_is") for name in coders if any(uses[each] > 1 for each in joined[name])
        }

    def r_name(self, column: str) -> str:
        if column not in self._names:
            usable = re.fullmatch(r"[A-Za-z][A-Za-z0-9_.]*", column) and column not in self.reserved
            self._names[column] = column if usable else self.name(column)
        return self._names[column]

    def column(self, name: str, frame: str = "d") -> str:
        return f"{frame}${self.r_name(name)}"

    def names(self, columns: tuple[str, ...]) -> str:
        return R.values(map(self.r_name, columns)) if columns else "character()"

    def opening(self, body: str) -> str:
        needed = [name for name, functions in _LIBRARIES.items() if re.search(rf"({functions})\(", body)]
        said = f"Repeats an analysis of {self.plan.trace.source.name} made in Covary."
        needs = f"It needs R 4.2 or later{', with ' + listing(needed) if needed else ', and no package'}."
        setup = [f"library({name})" for name in needed]
        if re.search("%[bB]", body):
            setup.append('invisible(Sys.setlocale("LC_TIME", "C"))  # months have English names')
        return "\n\n".join(filter(None, [lines(comment(said), comment(needs)), lines(*setup)]))

    def reading(self, texts: list[str], numbers: list[str]) -> list[str]:
        file, literal = self.file, R.literal
        written = written_name if file.copy else str
        options = [f"sep = {literal(file.separator)}"] * (file.separator != ",")
        options += [f"dec = {literal(file.decimal)}"] * (file.decimal != ".")
        options += ["row.names = 1"] * bool(file.copy and row_column(self.plan.trace.source))
        options += ["check.names = FALSE", f"na.strings = {R.values(file.missing)}"]
        classes = R.listed(f'{literal(written(name))} = "character"' for name in texts)
        read = fill(
            """
            # The path starts at this script's folder or, line by line, at the working directory.
            script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
            folder <- dirname(gsub("~+~", " ", c(script, ".")[1], fixed = TRUE))

            d <- read.csv(
              file.path(folder, <<name>>),
              <<options>>
            )
            """,
            name=literal(file.name),
            options=",\n".join([", ".join(options), *([f"colClasses = c({classes})"] if texts else [])]),
        )
        renamed = [
            f"names(d)[names(d) == {literal(written(name))}] <- {literal(self.r_name(name))}"
            for name in self.used
            if self.r_name(name) != name
        ]
        parts = [read, lines("# Names that a formula can hold.", *renamed) if renamed else ""]
        if numbers and any("*" in self.code(tree) for _, tree in self._steps if tree):
            listed = f"numbers <- {self.names(tuple(numbers))}\nd[numbers] <- lapply(d[numbers], as.numeric)"
            parts.append(lines("# Products of integers can overflow.", listed))
        return parts

    def _term_part(self, tree: Node) -> str:
        code = self.code(tree, self.r_name)
        return f"I({code})" if isinstance(tree, Call) and tree.name in R.operators else code

    def _factor(self, values: str, coder: Coder, numbers: bool = False) -> str:
        """The reference comes first or, under sum coding, last."""
        others = coder.coded_levels(False)
        order = [*others, coder.reference] if coder.sum_coded else [coder.reference, *others]
        factor = f"factor({values}, levels = {R.values(map(float, order) if numbers else order)})"
        return f"C({factor}, contr.sum)" if coder.sum_coded else factor

    def _categories(self, coder: Coder, tree: Node) -> str:
        """A function of the column, so that its levels stay the same in any rows and at any value."""
        values = self.code(tree, lambda _: "x")
        if coder.knots:
            labels = R.values(interval_names(coder.knots))
            values = f"cut({values}, {self.code(trees.breaks(coder.knots))}, {labels})"
        body = lines(f"x <- {values}" if values != "x" else "", self._factor("x", coder, not coder.knots))
        function = trees.source(fill("function(x) {\n  <<body>>\n}", body=body))
        name = self.constant(f"{coder.variable.column}_group", function)
        return f"{name}({self.r_name(coder.variable.column)})"

    def _variable(self, coder: Coder) -> str:
        column, shape = coder.variable.column, coder.expansion
        if self.plan.trace.data.kinds[column] != "numeric":
            return self.r_name(column)
        tree = self.shaped(coder.variable, coder.transforms)
        if coder.levels:
            return self._categories(coder, tree)
        if shape is None:
            return self._term_part(tree)
        values = self.code(tree, self.r_name)
        if shape.name == "poly":
            return f"poly({values}, {shape.args[0]:g}, raw = TRUE)"
        return f"{shape.name}({values}, {self.constant(f'{column}_knots', trees.vector(coder.knots))})"

    @cached_property
    def _variables(self) -> dict[Variable, str]:
        coders = {v: c for fit in reversed(self.plan.fits) for v, c in fit.design.layout.coders.items()}
        return {variable: self._variable(coder) for variable, coder in coders.items()}

    def term(self, term: Term) -> str:
        return ":".join(self._variables.get(each) or self.r_name(each.column) for each in term)

    def factors(self, fit: Fit, columns: tuple[str, ...], frame: str) -> list[str]:
        coders = [fit.design.layout.coder(name) for name in columns if fit.data.kinds[name] != "numeric"]
        targets = [self.column(coder.variable.column, frame) for coder in coders]
        return [self.assign(to, self._factor(to, coder)) for to, coder in zip(targets, coders, strict=True)]

    @cached_property
    def event_column(self) -> str:
        return self.name("event")

    def _formula(self, fit: Fit) -> str:
        spec, response = fit.spec, fit.response
        if response.event:
            outcome = self.event_column
        else:
            outcome = self._term_part(self.shaped(spec.outcome, response.transforms))
        if spec.status:
            outcome = f"Surv({self.r_name(spec.outcome.column)}, {outcome})"
        terms = [*map(self.term, spec.terms), *(f"strata({self.r_name(name)})" for name in spec.strata)]
        terms += [f"offset(log({self.r_name(spec.exposure_time)}))"] if spec.exposure_time else []
        terms += ["0"] * (fit.family.has_intercept and not spec.intercept)
        return f"{outcome} ~ {R.listed(terms or ['1'], ' + ').rstrip()}".replace(" \n", "\n")

    def _functions(self, fit: Fit) -> str:
        spec, cluster = fit.spec, fit.spec.cluster and self.r_name(fit.spec.cluster)
        fitting = fill(
            _FITS["poisson" if fit.dispersion == 0 else fit.family.name],
            # R's test for repeated columns loosens with these, so they are left alone where it is needed.
            tolerance=", tol = 1e-13" * (self.badly_scaled and not self.aliased),
            control=f", control = glm.control({1e-10 if fit.dispersion else 1e-12}, 100)"
            * (not self.aliased),
            ties=R.literal(spec.ties),
            robust=f", cluster = {cluster}" if cluster else ", robust = TRUE" * fit.robust,
        )
        covariance, df = "vcov(model, complete = FALSE)", "df.residual(model)"
        if cluster and fit.family.has_leverage:
            kind = "HC1" if fit.family.uses_t else "HC0"
            covariance = f'vcovCL(model, cluster = as.character(data${cluster}), type = "{kind}")'
            df = f"length(unique(data${cluster})) - 1"
        elif fit.robust and fit.family.has_leverage:
            covariance = f'vcovHC(model, type = "{spec.se}")'
        return fill(
            """
            confidence <- <<confidence>>
            fit_model <- function(formula, data) {
              <<fitting>>
            }
            covariance <- function(model, data) <<covariance>>
            test_df <- function(model, data) <<df>>
            """,
            confidence=R.literal(spec.confidence),
            fitting=fitting,
            covariance=covariance,
            df=df if fit.family.uses_t else "Inf",
        )

    def model(self, fit: Fit) -> list[str]:
        formula, factors = self._formula(fit), self.factors(fit, fit.spec.predictors, "d")
        rows = lines(
            f"variables <- {self.names(fit.spec.columns)}",
            "d <- d[complete.cases(d[variables]), , drop = FALSE]",
        )
        last = " or, with contr.sum, its last" * bool(fit.spec.sum_coded)
        coded = lines(
            f"# A factor's reference is its first level{last}.",
            *factors,
        )
        ratios = ratio_code(fit, "exp({})", "^{}").format(
            'coefficient_table[c("estimate", "conf_low", "conf_high")]'
        )
        return [
            self.constants(),
            lines(
                "# Keep the rows that have every variable.",
                self.dates_as_text(),
                rows,
                'cat("Rows analysed:", nrow(d), "\\n")',
            ),
            coded if factors else "",
            self.assign(f"d${self.event_column}", self.event(fit)) if fit.response.event else "",
            lines(describe_model(fit), self._functions(fit)),
            fill(
                """
                full <- <<formula>>
                model <- fit_model(full, d)
                beta <- coef(model, complete = FALSE)
                coefficient_table <- wald(beta, sqrt(diag(covariance(model, d))), test_df(model, d))
                <<infinite>>
                cat("\\nCoefficients\\n")
                print(coefficient_table)
                """,
                formula=formula,
                infinite=fill(
                    _INFINITE,
                    rows=self.varying(fit),
                    constant="x" if fit.family.has_intercept else "cbind(1, x)",
                )
                if fit.space.limits
                else "",
            ),
            f'cat("\\nAs ratios\\n")\nprint({ratios})' if ratios else "",
        ]

    def dfbetas(self, fit: Fit) -> list[str]:
        table = _GLM_DFBETAS if fit.family.has_leverage else _COX_DFBETAS
        return [
            lines(
                "# How far each row moves each coefficient, in classical standard errors.",
                "dfbeta_table <- dfbetas(model)" if fit.family.uses_t else fill(table),
                "dfbeta_table[, infinite] <- NA" * bool(fit.space.limits),
            ),
            fill(
                """
                largest <- apply(abs(dfbeta_table), 1, max, na.rm = TRUE)
                cat("\\nDFBETAs of the most influential rows, by their number in the file\\n")
                print(dfbeta_table[head(order(-largest), 10), , drop = FALSE])
                """
            ),
        ]
