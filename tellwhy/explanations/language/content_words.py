"""Which unrecognised words can be passed over, and which change what a condition means."""

from tellwhy.explanations.language.words import phrases, stem


def _stems(listing: str) -> frozenset[str]:
    return frozenset(stem(word) for word in phrases(listing))


# Words in a name that say nothing of what the column is about.
GENERIC = _stems(
    """number, num, nr, n, count, cnt, total, amount, amt, value, level, score, rating, rate, index,
    type, kind, category, class, group, status, flag, code, id, name, degree, percent, percentage,
    pct, per, data, result, size, measure, quantity, content, concentration, figure, reading,
    indicator, history, label, lbl, target"""
)
PEOPLE = _stems(
    """people, person, individual, applicant, customer, client, patient, employee, worker, student,
    candidate, user, borrower, member, passenger, driver, player, guest, subscriber, resident,
    buyer, shopper, staff, woman, man, pupil, visitor, participant, respondent, policyholder,
    claimant, traveller, traveler, athlete, folk, couple, owner, holder, farmer, citizen, voter,
    tenant"""
)
THINGS = _stems(
    """row, record, entry, case, item, thing, sample, instance, example, application, request,
    order, ticket, claim, transaction, shipment, parcel, package, product, account, loan, file,
    message, email, observation, specimen, animal, plant, company, business, team, game, match, one,
    part, booking, reservation, invoice, lead, job, vehicle, property, shop, trip, visit,
    purchase"""
)
# Verbs and nouns that only carry a value to its column: `lives in Spain`, `scored over 80 points`.
_CARRIERS = _stems(
    """live, locate, base, situate, reside, work, come, came, go, goes, going, went, gone, make,
    take, give, given, gave, show, shown, hold, own, carry, use, receive, attend, study, teach,
    play, run, ship, send, deliver, travel, arrive, place, submit, file, open, create, raise, log,
    report, record, measure, score, rate, rank, list, set, put, stand, stay, keep, sit, lie, lying,
    fall, fell, find, found, see, seen, occur, happen, involve, conduct, produce, yield, obtain,
    achieve, attain, earn, complete, done, doing, perform, possess, exhibit, display, feature, need,
    require, apply, ask, book, buy, pay, spend, sell, join, start, sign, register, enrol, enroll,
    hire, born, grow, plant, build, suffer, experience, present, bound, head, destine, originate,
    belong, relate, concern, regard, call, name, mark, tag, flag, describe, total, sum, last,
    finish, choose, chose, chosen, select, pick, handle, assign, serve, offer, drive, issue, date,
    store, treat, diagnose, admit, chance, probability, likelihood, odds, worth, grown, stayed,
    wait, point, unit, time, star, degree, piece, area, region, zone, sector, field, stream,
    department, plan, tier, method, mode, range, bracket, band, scale, session, side, color, colour,
    condition, overall, current, annual, yearly, monthly, weekly, daily, actual, final, combined,
    respective, away, up, out, now, today, anywhere, somewhere, here, s, e, g, ie, eg, etc, way,
    instead, too"""
)
_LIGHT = GENERIC | PEOPLE | THINGS | _CARRIERS
# With one of these beside it, a column or a value is no longer quite what the table records.
_SHIFTING = _stems(
    """per, minus, plus, times, divided, multiplied, ratio, difference, differ, gap, double, triple,
    squared, +, change, increase, decrease, drop, rise, rose, risen, falling, growth, growing,
    decline, gain, lose, improve, worsen, reduce, cut, jump, spike, vary, fluctuate, trend, swing,
    shift, former, formerly, ex, previous, previously, prior, earlier, next, future, soon, recently,
    lately, ago, past, yesterday, tomorrow, again, consecutive, repeatedly, quit, stop, cease,
    cancel, refuse, deny, reject, avoid, miss, skip, forget, absent, want, wish, hope, intend, try,
    pretend, consider, expect, suspect, fake, false, invalid, expired, wrong, incorrect, near,
    nearly, almost, neighbour, border, beside, around, toward, towards, like, unlike, similar, same,
    different, opposite, other, another, else, spouse, partner, wife, husband, father, mother,
    parent, sibling, friend, family, relative, co, guarantor, competitor, enough, sufficient,
    insufficient, adequate, inadequate, normal, abnormal, odd, even, multiple, several, half,
    partly, partially, rest, remaining, leave, leaving, off, against, negative, top, bottom, first,
    nobody, none, nothing, fail, concede, waive, century, limit, threshold"""
) - _stems("fall, grow")
# A word like these before a noun picks out some rows: `loyal customers`, unlike `bank customers`.
_DESCRIBING = _stems(
    """new, rich, poor, sick, ill, loyal, rude, polite, calm, upset, smart, lazy, busy, safe, clean,
    dirty, fresh, ripe, dry, wet, rural, urban, local, foreign, domestic, international, overseas,
    remote, senior, junior, regular, repeat, frequent, first, big, major, minor, urgent, fragile,
    premium, luxury, vip, obese, overweight, single, male, female, public, private, corporate,
    stable, simple, complex, hard, soft, bright, dark, red, green, blue, yellow, black, white,
    brown, grey, orange, late, full, quiet, loud, rough, smooth, sweet, bitter, severe, mild,
    chronic, acute, adult, broken, smoker, pensioner, retiree, veteran, foreigner, teenager, child,
    baby, infant, homeowner, diabetic, freelancer, newcomer, tourist, millionaire, graduate,
    manager, important, excellent, confident"""
)
_DESCRIBING_ENDINGS = tuple(
    phrases("ous, ful, less, ive, able, ible, ish, ed, thy, ky, gry, ppy, zy")
)
# Nouns that name a column in most tables that have them at all.
ATTRIBUTES = _stems(
    """age, income, salary, price, cost, weight, height, length, width, size, colour, color, gender,
    sex, region, country, city, status, type, category, score, rating, rate, rank, count, number,
    amount, balance, temperature, pressure, humidity, speed, distance, duration, tenure, department,
    priority, grade, column, code, id, date, ratio, index, percentage, occupation, education,
    brand"""
)


def is_light(word: str) -> bool:
    return stem(word) in _LIGHT and not is_shifting(word)


def is_shifting(word: str) -> bool:
    return word in ("falling", "growing") or (
        stem(word) in _SHIFTING and stem(word) not in _CARRIERS
    )


def is_describing(word: str) -> bool:
    if stem(word) in _LIGHT:
        return False
    return stem(word) in _DESCRIBING or (
        len(word) > 4 and word.endswith(_DESCRIBING_ENDINGS) and not word.endswith("eed")
    )


def names_rows(word: str) -> bool:
    """Whether a noun is one of the usual ones for what a table's rows are."""
    return stem(word) in PEOPLE or stem(word) in THINGS
