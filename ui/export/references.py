"""The works that a report's methods can cite, numbered in the order in which they are cited."""

WORKS = {
    "book": "Vittinghoff E, Glidden DV, Shiboski SC, McCulloch CE. Regression Methods in Biostatistics. "
    "New York: Springer; 2005.",
    "cox": "Cox DR. Regression models and life-tables. J R Stat Soc Series B. 1972;34:187–220.",
    "fine_gray": "Fine JP, Gray RJ. A proportional hazards model for the subdistribution of a competing "
    "risk. J Am Stat Assoc. 1999;94:496–509.",
    "ordinal": "McCullagh P. Regression models for ordinal data. J R Stat Soc Series B. 1980;42:109–142.",
    "efron": "Efron B. The efficiency of Cox's likelihood function for censored data. J Am Stat Assoc. "
    "1977;72:557–565.",
    "breslow": "Breslow N. Covariance analysis of censored survival data. Biometrics. 1974;30:89–99.",
    "zou": "Zou G. A modified Poisson regression approach to prospective studies with binary data. "
    "Am J Epidemiol. 2004;159:702–706.",
    "sandwich": "MacKinnon JG, White H. Some heteroskedasticity-consistent covariance matrix estimators with "
    "improved finite sample properties. J Econometrics. 1985;29:305–325.",
    "cluster": "Liang KY, Zeger SL. Longitudinal data analysis using generalized linear models. Biometrika. "
    "1986;73:13–22.",
    "survey": "Binder DA. On the variances of asymptotically normal estimators from complex surveys. "
    "Int Stat Rev. 1983;51:279–292.",
    "mixed": "Pinheiro JC, Bates DM. Mixed-Effects Models in S and S-PLUS. New York: Springer; 2000.",
    "mancl": "Mancl LA, DeRouen TA. A covariance estimator for GEE with improved small-sample properties. "
    "Biometrics. 2001;57:126–134.",
    "lin": "Lin DY, Wei LJ. The robust inference for the Cox proportional hazards model. J Am Stat Assoc. "
    "1989;84:1074–1078.",
    "splines": "Harrell FE. Regression Modeling Strategies. 2nd ed. Springer; 2015.",
    "collapsibility": "Greenland S, Robins JM, Pearl J. Confounding and collapsibility in causal inference. "
    "Stat Sci. 1999;14:29–46.",
    "e_value": "VanderWeele TJ, Ding P. Sensitivity analysis in observational research: introducing the "
    "E-value. Ann Intern Med. 2017;167:268–274.",
    "robustness": "Cinelli C, Hazlett C. Making sense of sensitivity: extending omitted variable bias. "
    "J R Stat Soc Series B. 2020;82:39–67.",
    "mantel": "Mantel N, Haenszel W. Statistical aspects of the analysis of data from retrospective studies "
    "of disease. J Natl Cancer Inst. 1959;22:719–748.",
    "pte": "Freedman LS, Graubard BI, Schatzkin A. Statistical validation of intermediate endpoints for "
    "chronic diseases. Stat Med. 1992;11:167–178.",
    "marginal_hazard": "Daniel R, Zhang J, Farewell D. Making apples from oranges: comparing noncollapsible "
    "effect estimators and their standard errors after adjustment for different covariate sets. Biom J. "
    "2021;63:528–557.",
    "bootstrap": "Efron B, Tibshirani RJ. An Introduction to the Bootstrap. New York: Chapman & Hall; 1993.",
    "natural": "Imai K, Keele L, Tingley D. A general approach to causal mediation analysis. "
    "Psychol Methods. 2010;15:309–334.",
    "diagrams": "Greenland S, Pearl J, Robins JM. Causal diagrams for epidemiologic research. Epidemiology. "
    "1999;10:37–48.",
    "hazards": "Grambsch PM, Therneau TM. Proportional hazards tests and diagnostics based on weighted "
    "residuals. Biometrika. 1994;81:515–526.",
    "brant": "Brant R. Assessing proportionality in the proportional odds model for ordinal logistic "
    "regression. Biometrics. 1990;46:1171–1178.",
    "conditional": "Gail MH, Lubin JH, Rubinstein LV. Likelihood calculations for matched case-control "
    "studies and survival studies with tied death times. Biometrika. 1981;68:703–707.",
    "firth": "Firth D. Bias reduction of maximum likelihood estimates. Biometrika. 1993;80:27–38.",
    "profile": "Heinze G, Schemper M. A solution to the problem of separation in logistic regression. "
    "Statistics in Medicine. 2002;21:2409–2419.",
    "propensity": "Rosenbaum PR, Rubin DB. The central role of the propensity score in observational studies "
    "for causal effects. Biometrika. 1983;70:41–55.",
    "overlap": "Li F, Morgan KL, Zaslavsky AM. Balancing covariates via propensity score weighting. "
    "J Am Stat Assoc. 2018;113:390–400.",
    "stacked": "Lunceford JK, Davidian M. Stratification and weighting via the propensity score in "
    "estimation of causal treatment effects: a comparative study. Statistics in Medicine. 2004;23:2937–2960.",
    "mice": "van Buuren S, Groothuis-Oudshoorn K. mice: multivariate imputation by chained equations in R. "
    "J Stat Softw. 2011;45(3):1–67.",
    "nelson_aalen": "White IR, Royston P. Imputing missing covariate values for the Cox model. Stat Med. "
    "2009;28:1982–1998.",
    "barnard": "Barnard J, Rubin DB. Small-sample degrees of freedom with multiple imputation. Biometrika. "
    "1999;86:948–955.",
    "holm": "Holm S. A simple sequentially rejective multiple test procedure. Scand J Stat. 1979;6:65–70.",
    "dfbeta": "Belsley DA, Kuh E, Welsch RE. Regression Diagnostics. New York: Wiley; 1980.",
    "fragility": "Broderick T, Giordano R, Meager R. An automatic finite-sample robustness metric: when can "
    "dropping a little data make a big difference? arXiv:2011.14999; 2020.",
    "statsmodels": "Seabold S, Perktold J. statsmodels: econometric and statistical modeling with Python. "
    "Proceedings of the 9th Python in Science Conference; 2010.",
}


class Citations:
    def __init__(self, earlier: "Citations | None" = None) -> None:
        """The numbers go on from those of an `earlier` part."""
        self._cited: list[str] = list(earlier._cited) if earlier else []

    def __call__(self, work: str) -> str:
        """The mark that goes in the text: `[3]`."""
        if work not in self._cited:
            self._cited.append(work)
        return f"[{self._cited.index(work) + 1}]"

    @property
    def entries(self) -> list[str]:
        return [f"{number}. {WORKS[work]}" for number, work in enumerate(self._cited, 1)]
