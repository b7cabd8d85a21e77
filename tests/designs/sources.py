"""The examples of designs, with the names and codes that they have in R."""

import pandas as pd

from engine.examples import example


def as_in_r(name):
    frame = example(name).frame

    def coded(column, first=0):
        return (frame[column].cat.codes + first).where(frame[column].notna())

    match name:
        case "nhanes":
            columns = {
                "SDMVPSU": frame["psu"],
                "SDMVSTRA": frame["stratum"],
                "WTMEC2YR": frame["sampling_weight"],
                "HI_CHOL": coded("high_cholesterol"),
                "race": coded("race", 1),
                "agecat": frame["age"],
                "RIAGENDR": coded("sex", 1),
            }
        case "infert":
            return frame.assign(infertile=coded("infertile")).rename(
                columns={"infertile": "case", "matched_set": "stratum"}
            )
        case "respiratory":
            columns = {
                "center": frame["patient"] // 100,
                "id": frame["patient"] % 100,
                "treat": frame["treatment"].astype(str).str[0].str.upper(),
                **{column: frame[column] for column in ("sex", "age", "visit")},
                "baseline": coded("baseline"),
                "outcome": coded("good_status"),
            }
        case "housing":
            return frame.set_axis(["Sat", "Infl", "Type", "Cont", "Freq"], axis=1)
    return pd.DataFrame(columns)
