"""Units of measure, so that `2 years` can meet a column of months."""

from collections.abc import Sequence
from typing import NamedTuple

from tellwhy.explanations.language.words import phrases


class Unit(NamedTuple):
    name: str
    dimension: str
    size: float  # in the dimension's base unit
    offset: float = 0.0


_DAY = 86_400.0
_TABLE: list[tuple[str, float, str]] = [
    ("share", 1, "%, percent, pct, percentage, perc"),
    ("money", 1, "$, usd, dollar, dollars, bucks"),
    ("money", 1, "€, eur, euro, euros"),
    ("money", 1, "£, gbp"),
    ("money", 1, "¥, jpy, yen"),
    ("money", 1, "₹, inr, rupee, rupees, rs"),
    ("coins", 1, "cents, cent, pence"),
    ("mass", 1e-6, "mcg, microgram, micrograms"),
    ("mass", 6350.29318, "stone"),
    ("length", 1e-6, "micron, microns, micrometre, micrometres, micrometer, micrometers"),
    ("length", 0.9144, "yards, yd, yds"),
    ("volume", 1e3, "m3, m³"),
    ("speed", 1.852, "knots, kt, kts, kn"),
    ("power", 1, "watts, watt"),
    ("power", 1e3, "kw, kilowatt, kilowatts"),
    ("power", 1e6, "mw, megawatt, megawatts"),
    ("energy", 1, "wh"),
    ("energy", 1e3, "kwh"),
    ("energy", 1e6, "mwh"),
    ("pressure", 1e2, "hpa, mbar, millibars"),
    ("pressure", 1e3, "kpa"),
    ("pressure", 1e6, "mpa"),
    ("pressure", 1e5, "bar"),
    ("pressure", 6894.757, "psi"),
    ("voltage", 1e-3, "mv, millivolts"),
    ("voltage", 1, "volts, volt"),
    ("voltage", 1e3, "kv, kilovolts"),
    ("frequency", 1, "hz, hertz"),
    ("frequency", 1e3, "khz"),
    ("frequency", 1e6, "mhz"),
    ("frequency", 1e9, "ghz"),
    ("bandwidth", 1e3, "kbps"),
    ("bandwidth", 1e6, "mbps"),
    ("bandwidth", 1e9, "gbps"),
    ("data", 1, "bytes"),
    ("mass", 1e-3, "mg, milligram, milligrams"),
    ("mass", 1, "g, gram, grams"),
    ("mass", 1e3, "kg, kgs, kilo, kilos, kilogram, kilograms"),
    ("mass", 1e6, "tonne, tonnes, ton, tons, t"),
    ("mass", 453.59237, "lb, lbs, pound, pounds"),
    ("mass", 28.349523125, "oz, ounce, ounces"),
    ("length", 1e-3, "mm, millimetre, millimetres, millimeter, millimeters"),
    ("length", 1e-2, "cm, centimetre, centimetres, centimeter, centimeters"),
    ("length", 1, "m, metre, metres, meter, meters"),
    ("length", 1e3, "km, kms, kilometre, kilometres, kilometer, kilometers"),
    ("length", 0.0254, "inch, inches"),
    ("length", 0.3048, "ft, foot, feet"),
    ("length", 1609.344, "mi, mile, miles"),
    ("area", 1, "sqm, m2, m²"),
    ("area", 0.09290304, "sqft, ft2"),
    ("area", 1e6, "sqkm, km2, km²"),
    ("area", 2_589_988.110336, "sqmi"),
    ("area", 1e4, "ha, hectare, hectares"),
    ("area", 4046.8564224, "acre, acres"),
    ("volume", 1e-3, "ml, millilitre, millilitres, milliliter, milliliters"),
    ("volume", 1, "litre, litres, liter, liters, l"),
    ("volume", 3.785411784, "gallon, gallons, gal"),
    ("time", 1e-3, "ms, millisecond, milliseconds"),
    ("time", 1, "sec, secs, second, seconds"),
    ("time", 60, "min, mins, minute, minutes"),
    ("time", 3600, "h, hr, hrs, hour, hours"),
    ("time", _DAY, "day, days, nights"),
    ("time", 7 * _DAY, "week, weeks, wk, wks"),
    ("time", 14 * _DAY, "fortnight, fortnights"),
    ("time", 365 * _DAY / 12, "month, months, mo, mos"),
    ("time", 365 * _DAY, "year, years, yr, yrs"),
    ("time", 3650 * _DAY, "decade, decades"),
    ("speed", 1, "kph, kmh"),
    ("speed", 1.609344, "mph"),
    ("data", 1e3, "kb, kilobyte, kilobytes"),
    ("data", 1e6, "mb, megabyte, megabytes"),
    ("data", 1e9, "gb, gigabyte, gigabytes"),
    ("data", 1e12, "tb, terabyte, terabytes"),
    ("temperature", 1, "celsius, centigrade, c"),
]
UNITS: dict[str, Unit] = {
    spelling: Unit(phrases(listing)[0], dimension, size)
    for dimension, size, listing in _TABLE
    for spelling in phrases(listing)
} | dict.fromkeys(["fahrenheit", "f"], Unit("fahrenheit", "temperature", 5 / 9, -32))
CURRENCY_SIGNS = "$€£¥₹"


def convert(value: float, written: str, wanted: str) -> float | None:
    """`value` in the wanted unit, or None if one unit cannot be had from the other."""
    source, target = UNITS[written], UNITS[wanted]
    if source == target or (written, target.dimension) == ("lb", "money"):  # pounds sterling
        return value
    if (source.dimension, target.dimension) == ("coins", "money"):
        return value / 100
    if source.dimension != target.dimension or source.dimension == "money":
        return None
    return float(f"{(value + source.offset) * source.size / target.size - target.offset:.12g}")


def area_unit(words: Sequence[str]) -> str | None:
    """The unit that `square feet` or `sq m` stands for."""
    if len(words) < 2 or words[0] not in ("square", "sq") or words[1] not in UNITS:
        return None
    return {"m": "sqm", "ft": "sqft", "km": "sqkm", "mi": "sqmi"}.get(UNITS[words[1]].name)


def unit_in_name(words: list[str]) -> str | None:
    """The unit in a column's name: `weight_kg`, `Time (sec)`, `days late`, `hours per week`."""
    if "per" in words:
        words = words[: words.index("per")]
    for position, word in enumerate(words):
        if area := area_unit(words[position:]):
            return area
        # `min temp` is no duration, `second serve` none either, and `year` is a date.
        leading = position == 0 and (len(word) < 3 or word in ("min", "second"))
        calendar = word in ("year", "month", "week", "day", "hour")
        leading |= position == 0 and word in ("bar", "stone", "foot")
        if word in UNITS and not leading and not calendar:
            return UNITS[word].name
    return None
