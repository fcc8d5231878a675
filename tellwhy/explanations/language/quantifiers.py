"""How sure a sentence sounds: each quantifier's probability that the label follows."""

from tellwhy.data.datasets.quantifier_scale import CLUES_SCALE
from tellwhy.data.task.definition import Task
from tellwhy.explanations.language.words import phrases

# Above one half a word speaks for the label, below it against.
EVERYDAY_SCALE: dict[str, float] = {
    "always": 0.98,
    "certainly": 0.97,
    "definitely": 0.97,
    "almost always": 0.93,
    "very likely": 0.88,
    "usually": 0.8,
    "normally": 0.8,
    "generally": 0.8,
    "typically": 0.8,
    "most": 0.8,
    "likely": 0.75,
    "tends to": 0.75,
    "often": 0.7,
    "frequently": 0.7,
    "more likely": 0.7,
    "sometimes": 0.55,
    "possibly": 0.55,
    "occasionally": 0.52,
    "equally likely": 0.5,
    "less likely": 0.3,
    "unlikely": 0.2,
    "rarely": 0.12,
    "seldom": 0.12,
    "very unlikely": 0.08,
    "almost never": 0.05,
    "never": 0.02,
}

_CHANCE = "chance, chances, probability, likelihood, odds, risk, rate, tendency, possibility"
_RAISING = """higher, better, greater, increased, more, elevated, increases the, increase the,
    raises the, raise the, improves the, improve the, increases, increase your, boosts the"""
_LOWERING = """lower, worse, smaller, reduced, less, lesser, decreased, reduces the, reduce the,
    lowers the, lower the, decreases the, decrease the, reduces, lowers, hurts the"""


def _chances(adjectives: str) -> str:
    return ", ".join(
        f"{adjective} {noun} {link}"
        for adjective in phrases(adjectives)
        for noun in phrases(_CHANCE)
        for link in (["of", "to", "for"] if noun in ("risk", "rate", "tendency") else [""])
    )


_SYNONYMS = {
    "always": "all, every, invariably, without exception, in all cases, every time, guaranteed",
    "certainly": "surely, certain to, sure to, bound to, undoubtedly, for sure, clearly",
    "almost always": """nearly always, almost all, nearly all, virtually all, almost every,
        nearly every, almost certainly, almost certain to, virtually always, vast majority,
        almost guarantees, virtually guarantees""",
    "very likely": f"""highly likely, most likely, extremely likely, very often, much more likely,
        far more likely, more than likely, quite likely, very probably, most probably,
        {_chances("high, good, strong, great, highest, best, greatest")}""",
    "usually": """usual, as a rule, most of the time, in most cases, most often,
        more often than not, more likely than not, ordinarily, commonly""",
    "generally": "in general, on the whole, on average, by and large, overall",
    "typically": "typical",
    "most": "mostly, majority, mainly, largely, predominantly, primarily",
    "likely": "probably, probable, expected to, presumably, likley",
    "tends to": "tend to, tended to, tend, tends, prone to, inclined to, apt to, at risk of",
    "often": "many, regularly, common, oftentimes, a lot of",
    "more likely": f"""likelier, twice as likely, twice as often, more often, more common,
        more commonly, more probable, more prone, more prone to, more at risk, more at risk of,
        more frequently, more frequent, {_chances(_RAISING)}""",
    "sometimes": "some, at times, in some cases, not always, not necessarily, not all",
    "possibly": "may, might, could, can, perhaps, maybe, possible, potentially",
    "occasionally": "now and then, once in a while, on occasion, a few",
    "equally likely": """equal chance, even chance, same chance, just as likely, as likely as not,
        no effect on, no bearing on, no impact on, no difference to, does not matter, do not matter,
        does not affect, do not affect, no difference, irrelevant, irrelevant to, not a factor,
        nothing to do with, no influence on, no effect, no bearing, no impact""",
    "less likely": f"""less often, less common, less commonly, less probable, less prone,
        less prone to, less at risk, less at risk of, less frequently, minority,
        {_chances(_LOWERING)}""",
    "unlikely": f"""improbable, hard to, difficult to, struggle to, struggles to, not very likely,
        not often, doubtful, much less likely, far less likely,
        {_chances("low, small, poor, slim, little")}""",
    "rarely": "rare, unusual, infrequently, uncommon, few, very few, scarcely, hardly, barely",
    "very unlikely": """highly unlikely, extremely unlikely, least likely, very rarely,
        most unlikely""",
    "almost never": "hardly ever, hardly any, almost no, almost none, virtually never, rarely ever",
    "never": f"none of, impossible, in no case, under no circumstances, {_chances('no, zero')}",
}

# Every way to write a quantifier, and the word on the scales that it stands for.
SPELLINGS: dict[str, str] = {word: word for word in EVERYDAY_SCALE} | {
    spelling: word for word, listing in _SYNONYMS.items() for spelling in phrases(listing)
}


# These say that a label occurs, or compare it with something, and give it no share of the rows.
NO_SHARE = ("sometimes", "possibly", "more likely", "less likely", "equally likely")


def scale_for(task: Task) -> dict[str, float]:
    """The task's scale. Words that it leaves out keep their everyday values."""
    if isinstance(task.quantifiers, dict):
        own = {" ".join(word.lower().split()): value for word, value in task.quantifiers.items()}
        return EVERYDAY_SCALE | own
    return EVERYDAY_SCALE | (CLUES_SCALE if task.quantifiers == "clues" else {})
