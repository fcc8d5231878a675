"""Everyday words that stand for one another, and words that have an order."""

from collections.abc import Sequence
from functools import cache

from tellwhy.explanations.language.dates import DAY_NAMES, MONTH_NAMES
from tellwhy.explanations.language.words import likeness, name_words, phrases, squash, stem, stems


def _groups(listing: str) -> list[list[str]]:
    return [phrases(group) for group in listing.split(";")]


ABBREVIATIONS: dict[str, str] = {
    long: group[0]
    for group in _groups(
        """temp, temperature; max, maximum; min, minimum; avg, average; num, number; qty, quantity;
        amt, amount; dept, department; exp, experience; edu, education; acct, account; addr,
        address; bal, balance; cust, customer; dest, destination; src, source; dist, distance; dur,
        duration; emp, employment; freq, frequency; govt, government; hrs, hours; yrs, years; ht,
        height; wt, weight; len, length; lvl, level; loc, location; mgr, manager; msg, message;
        msgs, messages; org, organisation, organization; pmt, payment; prev, previous; pvt, private;
        ltd, limited; qtr, quarter; rev, revenue; sys, systolic; dia, diastolic; txn, transaction;
        txns, transactions; vol, volume; cat, category; desc, description; pop, population; pts,
        points; pos, position; intl, international; req, request; resp, response; perf, performance;
        col, colour, color; cnt, count; pct, percent, percentage;
        dia, diameter; wgt, weight; est, estimated, estimate; sched, scheduled; insp, inspection;
        dob, birthdate; med, medium; prod, production; dev, development; bed,
        bedroom, bedrooms; bath, bathroom, bathrooms; v, very; w, wins; l, losses; d, draws"""
    )
    for long in group[1:]
}

# What a column may be called for each thing that is measured.
MEASURES: dict[str, list[str]] = {
    group[0]: group
    for group in _groups(
        """age, old; weight, mass, wt; height, ht; length, duration, len, time, tenure, term,
        height; price, cost, fee, fare, amount, value; temperature, temp; speed, velocity; distance,
        dist, mileage; depth; width; thickness; profit, margin; date, year; income, salary,
        earnings, wage"""
    )
}
# The words in a column's name that say which end of a journey it is about.
ENDS = {
    "from": phrases("from, origin, source, src, departure, pickup"),
    "to": phrases("to, destination, dest, arrival, dropoff"),
}
MONEY = phrases(
    """amount, amt, price, cost, value, total, income, salary, balance, fee, spend, sales, charge,
    fare, bill, rent, revenue, wage, premium, budget"""
)
# Measures of a row as a whole, unlike `income` or `experience`, which a sentence must name.
OF_ANY_ROW = stems(
    """weight, mass, height, length, duration, time, tenure, term, price, cost, fee, fare, charge,
    temperature, temp, speed, distance, depth, width, thickness, area, volume, altitude, sales"""
)
SPANS_OF_TIME = stems("time, duration, tenure, term, wait, delay, latency, stay, seniority")
MEASURE_OF_DIMENSION = {"mass": "weight", "temperature": "temperature", "speed": "speed"}

_COLUMN_SYNONYMS = _groups(
    """income, salary, earnings, earn, earner, wage, pay, paid; price, cost; charge, bill;
    weight, weigh, mass;
    gender, sex; disease, illness; children, kids; debt, owe; rain, rainfall, precipitation;
    duration, last; value,
    worth; country, nation, nationality; job, occupation, profession; colour, color; quantity,
    units, unit; revenue, turnover, sales, sell; staff, employees, headcount; mark, grade, score;
    middle,
    centre, center, central; top, upper"""
)
_VALUE_SYNONYMS = _groups(
    """male, man, men, m, boy; female, woman, women, f, girl; north, northern, n; south, southern,
    s;
    east, eastern, e; west, western, w; northeast, ne; northwest, nw; southeast, se; southwest, sw;
    grey, gray; autumn, fall; usa, us, unitedstates, america, american;
    uk, unitedkingdom, britain, british; france, french; spain, spanish; china, chinese;
    japan, japanese; italy, italian; canada, canadian; mexico, mexican; phd, doctorate;
    rent, rented, renting, renter, tenant; own, owned, owning, owner, homeowner; germany, german;
    india, indian;
    netherlands, holland, dutch; ireland, irish; sweden, swedish; poland, polish"""
) + [[name, name[:3]] for name in MONTH_NAMES + DAY_NAMES]

STATES = {
    code: name
    for entry in phrases(
        """al alabama, ak alaska, az arizona, ar arkansas, ca california, co colorado,
        ct connecticut, de delaware, dc districtofcolumbia, fl florida, ga georgia, hi hawaii,
        id idaho, il illinois, in indiana, ia iowa, ks kansas, ky kentucky, la louisiana, me maine,
        md maryland, ma massachusetts, mi michigan, mn minnesota, ms mississippi, mo missouri,
        mt montana, ne nebraska, nv nevada, nh newhampshire, nj newjersey, nm newmexico,
        ny newyork, nc northcarolina, nd northdakota, oh ohio, ok oklahoma, or oregon,
        pa pennsylvania, ri rhodeisland, sc southcarolina, sd southdakota, tn tennessee, tx texas,
        ut utah, vt vermont, va virginia, wa washington, wv westvirginia, wi wisconsin,
        wy wyoming"""
    )
    for code, name in [entry.split()]
}

# Outcomes, each with its opposite.
_OPPOSED = """approve, accept, grant, allow, permit, admit, go through, goes through /
          reject, decline, deny, refuse, block, turn down, turned down, turn away, turned away;
        pass, succeed, success, successful / fail, flunk, unsuccessful;
        win, victory, winner / lose, loser, defeat;
        churn, leave, quit, cancel, resign, attrition, exit / stay, renew, retain, retention;
        survive, live, alive / die, perish, deceased, fatal;
        late, delay, overdue / on time, punctual, timely, on schedule;
        fake, forged, counterfeit, fraud, scam / genuine, authentic, legitimate, legit, real;
        default / repay, pay back, paid back; buy, purchase; hire, recruit, employ;
        safe, harmless / dangerous, hazardous; sick, ill, diseased, disease, illness, infected /
        healthy;
        bankrupt, insolvent / solvent;
        positive / negative; good / bad, poor; high / low; medium, moderate; keep / discard;
        eligible, qualify / ineligible, disqualify"""
_OUTCOMES = [_groups(line.replace("/", ";")) for line in _OPPOSED.split(";")]

_SCALES = _groups(
    f"""none, very low, low, medium=moderate=normal=mid=average, high, very high=urgent, critical;
    tiny=xs, small=s, medium=m, large=big=l, huge=xl=extra large; short, medium, tall=long;
    very poor=terrible, poor=bad, fair=ok, average, good, very good=vg=v good=great,
      excellent=outstanding;
    negative, average=neutral, positive; not good=bad, good;
    low, mid low, mid high, high;
    none, mild=minor, moderate, severe=major=serious, critical;
    none, primary, high school=secondary, associate=college=diploma, bachelor=undergraduate,
      master=postgraduate, phd=doctorate;
    bronze, silver, gold, platinum, diamond; free, basic, standard, premium=pro, enterprise;
    intern, junior=entry, mid=intermediate, senior, lead, principal;
    beginner=novice, intermediate, advanced, expert; cold, cool, mild, warm, hot;
    never, rarely, sometimes, often, always; {", ".join(f"{d}={d[:3]}" for d in DAY_NAMES)};
    {", ".join(f"{m}={m[:3]}" for m in MONTH_NAMES)}"""
)


def _index(groups: list[list[str]]) -> dict[str, frozenset[str]]:
    return {stem(word): frozenset(map(stem, group)) for group in groups for word in group}


COLUMN_SYNONYMS = _index(_COLUMN_SYNONYMS)
_VALUE_GROUPS = {word: at for at, group in enumerate(_VALUE_SYNONYMS) for word in group}


def are_synonyms(one: str, other: str) -> bool:
    """Of two cell values, each in the singular or the plural."""
    singulars = (word if word in _VALUE_GROUPS else word.removesuffix("s") for word in (one, other))
    first, second = map(_VALUE_GROUPS.get, singulars)
    return first is not None and first == second


def related_outcomes(word: str) -> tuple[list[str], list[str]]:
    """The phrases that mean what `word` does, and those that mean its opposite."""
    for sides in _OUTCOMES:
        for side, group in enumerate(sides):
            if any(likeness(word, member) >= 0.85 for member in group):
                return group, sides[1 - side] if len(sides) > 1 else []
    return [], []


# What stands for yes and for no, where the target's name tells nothing.
SUCCESSES = ("win", "pass", "approve")


def _stems(text: str) -> str:
    return squash(stem(ABBREVIATIONS.get(w, w)) for w in name_words(text) if w != "'s")


@cache
def _places() -> list[dict[str, int]]:
    return [
        {_stems(word): at for at, step in enumerate(scale) for word in step.split("=")}
        for scale in _SCALES
    ]


def ranks(values: Sequence[str]) -> dict[str, int] | None:
    """Each value's place, if they all lie on one well-known scale such as low, medium, high."""
    keys = {value: _stems(value) for value in values} if 1 < len(values) < 15 else {}
    for places in _places() if keys else []:
        if all(key in places for key in keys.values()):
            return {value: places[key] for value, key in keys.items()}
    return None
