"""Rewrites the JSON of a format 1 project as that of format 2."""

from typing import Any

_LEVELS = ("adjustment.level", "interactions.level", "stratified.level")
_VALUES = ("adjustment.values", "mediation.values", "interactions.between")


def from_format_1(contents: dict[str, Any]) -> dict[str, Any]:
    analysis = _chosen(contents["analysis"])
    if "model" in analysis:
        analysis["model"] = _model(analysis["model"])
    for named in [*analysis.get("kept", ()), *filter(None, [analysis.get("selected")])]:
        named["model"] = _model(named["model"])
    analysis["settings"] = _one_comparison(analysis.get("settings", {}), analysis.get("exposure"))
    return {**contents, "analysis": analysis}


def _chosen(fields: dict[str, Any]) -> dict[str, Any]:
    """A control that came back empty was saved as null. Without the field, its default applies."""
    return {name: value for name, value in fields.items() if value is not None}


def _model(fields: dict[str, Any]) -> dict[str, Any]:
    event = [value for value in fields.get("event") or () if value is not None]
    reference = [pair for pair in fields.get("reference") or () if None not in pair]
    return {**_chosen(fields), "event": event, "reference": reference}


def _one_comparison(settings: dict[str, Any], exposure: str | None) -> dict[str, Any]:
    """Each page had its own choice of what to compare. The first that was made now holds for all."""
    levels = [[exposure, settings[key]] for key in _LEVELS if settings.get(key)]
    values = [settings[key] for key in _VALUES if settings.get(key)]
    merged = {
        key: found[0] for key, found in (("comparison.level", levels), ("comparison.values", values)) if found
    }
    return {key: value for key, value in settings.items() if key not in (*_LEVELS, *_VALUES)} | merged
