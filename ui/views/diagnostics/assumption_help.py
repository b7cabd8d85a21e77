"""How to read each part of the Residuals page."""

from ui.views.blocks import Help

HELP = {
    "overview": Help(
        "A check is fine if the departure is small, and worth a look if it is both large and beyond "
        "chance. If it is large but chance could explain it, there are too few data to tell. Formal "
        "tests alone miss real faults in small samples and flag harmless ones in large samples.",
        "Start from the top: a missed bend can also make the residuals look skewed or uneven. Then try "
        "a remedy. The simpler analysis can stay if the remedy leaves the conclusion, moves the estimate "
        "by under a quarter of a standard error, and changes the standard error by under 10%.",
    ),
    "linearity": Help(
        "A component-plus-residual plot shows one predictor's relation to the outcome with the others "
        "adjusted for. The LOWESS curve follows the data, so where it leaves the model's dashed line, "
        "the shape is wrong. Its far ends rest on few rows.",
        "In a plot of residuals the curve should lie flat at zero. An added-variable plot has the "
        "coefficient as its slope, and shows which rows supply it.",
        "The span sets how smooth the curve is. It never changes a verdict.",
    ),
    "normality": Help(
        "Normal residuals follow the diagonal of the Q–Q plot, mostly within its band. Points that "
        "curve away at one end mean skew, and at both ends, long tails.",
        "Intervals need the estimates to be normal, not the residuals, and averaging over many rows "
        "sees to that. The worry is greatest at about 50 rows or fewer. Prediction intervals for single "
        "rows need normal residuals at any size.",
    ),
    "constant_variance": Help(
        "The residuals should be about as widely spread everywhere. A funnel means that they are not. "
        "The estimates are then still sound, but classical intervals and P values can be wrong either "
        "way.",
        "Unequal spread does most harm between subgroups of unequal size, so the limit is 2-fold there, "
        "and 3-fold between subgroups of like size.",
    ),
    "calibration": Help(
        "About 19 in 20 binned residuals should lie in the band, with no pattern. A curve suggests a "
        "missing shape or interaction, which the linearity check can locate.",
        "There is no verdict here, because a model matches the risks of its own sample almost by "
        "construction. The ROC curve shows how well it tells events from non-events, not whether it is "
        "right.",
    ),
    "dispersion": Help(
        "A Poisson model takes the variance of a count to equal its mean. Counts that vary more make "
        "its intervals too narrow. That shows as more zeros and more high counts than expected.",
        "The figure is Pearson's χ² over its degrees of freedom. A missing predictor or shape raises it too.",
    ),
    "proportional_hazards": Help(
        "A Cox model takes each hazard ratio to be the same throughout follow-up. The curve estimates "
        "the log hazard ratio at each time from scaled Schoenfeld residuals, and should keep near the "
        "dashed line.",
        "Where it does not, the model's one hazard ratio is an average over this study's follow-up. A "
        "martingale residual is a row's observed less expected events.",
    ),
    "proportional_odds": Help(
        "An ordinal model takes each odds ratio to be the same wherever the scale is cut into lower and "
        "higher categories. Here each cut gets a logistic model of its own, and Brant's test compares "
        "them. Their odds ratios should lie near the one for all cuts.",
        "Where they do not, the model's one odds ratio is a kind of average over the cuts. It still "
        "gives the direction if they all lie on one side of 1. Cuts near the ends rest on few rows, and "
        "those with too few are left out.",
    ),
    "collinearity": Help(
        "A variance inflation factor says how many times larger a coefficient's variance is because "
        "other predictors overlap with it. It biases nothing, and the intervals already show the cost.",
        "It matters most for the exposure. Among confounders it can be accepted, and between a variable "
        "and its own powers or products it is harmless.",
    ),
    "independence": Help(
        "Repeated visits by one person, or people from one family or site, resemble each other. "
        "Counting them as separate evidence usually makes intervals too narrow. Cluster errors allow "
        "for that.",
        "Residuals cannot show it, so Covary looks for a column that is named or coded like an "
        "identifier and repeats. Events out of trials are also checked for varying more between the table's "
        "rows than chance allows (extra-binomial variation).",
    ),
}
