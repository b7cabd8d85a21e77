"""What names say: their words, and which levels are the same, the "yes", no answer or a total."""

import re
import unicodedata
from collections.abc import Collection, Sequence

NO_ANSWER = re.compile(
    r"(?i)#?n/a|n\.a\.|nan|null|missing|\?+|-+|dk|nap|refused|no answer|(don['’]?t|do not) know"
)
# Among words, these stand for no answer too.
_NO_WORD = re.compile(r"(?i)-9+|9{2,}|unknown|not (known|recorded|stated|answered)")
SUMMARY = re.compile(
    r"(?i)((grand |sub-?)?totals?|totale|totaal|sum|summe|suma|somme|gesamt|mean|average|avg|median|sd"
    r"|st\w*\.? ?dev\w*|n|count|min|minimum|max|maximum)( ?\(.*\))?[:.]?"
)

# These answer whatever the column's name asks. The others say by themselves what happened.
_YES = r"yes|true|checked|ja|oui|s[ií]|sim"
_NO = r"no|false|unchecked|nein|nee|non|não"
_HAPPENED = re.compile(
    rf"({_YES}|dead|died|deaths?|deceased|events?|diseased|relapsed?|recurrence|recurred)\b"
    r"|(cases?|present|positive|pos|exposed|treated)$"  # only alone: a positive outcome is the good one
)
_DID_NOT = re.compile(
    rf"({_NO}|controls?|alive|living|surviv\w+|absent|negative|neg|none|censor\w*|unexposed|untreated"
    r"|placebo|healthy|never)\b"
)
_NEGATED = re.compile(r"(?:no|not|non|did not|without)[ -](.+)|non(surviv\w+|cases?)|(.+)[ -]free")
_PAIRS = (("n", "y"), ("f", "t"), ("-", "+"), ("-1", "1"))
_PLAIN_ANSWER = re.compile(rf"(?i){_YES}|{_NO}|[nyft]|-?\d+")
_MARKS = re.compile(r"""(?<=[^\W\d])[-/'’](?=[^\W\d])|[\s_",!;:()]|\.(?!\d)""")


def words_of(name: str) -> str:
    """A column's name or label as lower-case words: `daysToDeath2` is `days to death 2`."""
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+", name)).casefold()


def likeness(level: str) -> str:
    """What the spellings of one answer share, whatever their case, spacing, punctuation or Unicode form.

    Signs and the marks inside numbers carry meaning: A+ is not A-, nor 1.5 15. Nor is the genotype Aa AA.
    """
    text = unicodedata.normalize("NFKC", level).replace("–", "-")
    text = "".join(letter for letter in text if unicodedata.category(letter) != "Cf")  # of no width
    if re.fullmatch(r"(?i)(([a-z])[/ ]?\2)+", text):
        return text
    parts = re.split(r"(?<=\d)(\s+|[_,:;])(?=\d)", text.casefold())
    return "".join(part if place % 2 else _MARKS.sub("", part) for place, part in enumerate(parts)) or level


def spelled_as(name: str, levels: Collection[str]) -> str:
    """The one level that `name` is a spelling of, or else `name` itself."""
    same = [] if name in levels else [level for level in levels if likeness(level) == likeness(name)]
    return same[0] if len(same) == 1 else name


def unanswered(levels: Sequence[str]) -> list[str]:
    """The levels that may stand for a missing value. A hyphen beside a plus sign is a test result."""
    worded = not any(level[:1].isdigit() and not _NO_WORD.fullmatch(level) for level in levels)
    found = (each for each in levels if NO_ANSWER.fullmatch(each) or (worded and _NO_WORD.fullmatch(each)))
    return [level for level in found if level != "-" or "+" not in levels]


def leaning(level: str) -> int:
    """1 for a level that starts like a "yes", −1 for a "no", and 0 if it does not say."""
    words = re.sub(r"^\d+\s*[:=.)-]\s*(?=\D)", "", level.strip().casefold().replace("_", " "))
    if negated := _NEGATED.fullmatch(words):
        return -(leaning(negated[negated.lastindex or 0]) or 1)
    return bool(_HAPPENED.match(words)) - bool(words == "0" or _DID_NOT.match(words))


def yes_level(levels: Sequence[str]) -> str | None:
    """The "yes" of two levels, if they say which it is. An initial says so only beside its opposite."""
    by_word = {level.strip().casefold(): level for level in levels}
    for no, yes in _PAIRS:
        if by_word.keys() == {no, yes}:
            return by_word[yes]
    leanings = [leaning(level) for level in levels]
    return levels[leanings.index(max(leanings))] if len(set(leanings)) > 1 else None


def are_plain_answers(levels: Sequence[str]) -> bool:
    """Whether the levels are codes or a yes and a no, which mean nothing without the column's name."""
    return all(map(_PLAIN_ANSWER.fullmatch, levels))
