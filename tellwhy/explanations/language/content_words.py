"""The open part of English: nouns for rows, verbs that only link, and words that matter."""

from tellwhy.explanations.language.words import phrases, stem, stems

# Words in a name that say nothing of what the column is about.
GENERIC = stems(
    """number, num, nr, n, count, cnt, total, amount, amt, value, level, score, rating, rate, index,
    type, kind, category, class, group, status, flag, code, id, name, degree, percent, percentage,
    pct, per, data, result, size, measure, quantity, content, concentration, figure, reading,
    indicator, history, label, target"""
)
PEOPLE = stems(
    """people, person, individual, applicant, customer, client, patient, employee, worker, student,
    candidate, user, borrower, member, passenger, driver, player, guest, subscriber, resident,
    buyer, shopper, staff, woman, man, pupil, visitor, participant, respondent, policyholder,
    claimant, traveller, traveler, athlete, folk, couple, owner, holder, farmer, citizen, voter,
    tenant"""
)
THINGS = stems(
    """row, record, entry, case, item, thing, sample, instance, example, application, request,
    order, ticket, claim, transaction, shipment, parcel, package, product, account, loan, file,
    message, email, observation, specimen, animal, plant, company, business, team, game, match, one,
    part, booking, reservation, invoice, lead, job, vehicle, property, shop, trip, visit,
    purchase"""
)
# More nouns for rows. Unlike those above, one may also be a cell's value, or a part of a name.
TEXTS = stems(
    """text, message, tweet, post, review, comment, email, mail, ticket, document, article,
    sentence, utterance, query, response, chat, conversation, headline, note, sms"""
)
ROW_NOUNS = (PEOPLE | THINGS) | stems(
    """firm, organisation, vendor, supplier, seller, merchant, retailer, contractor, provider,
    store, branch, outlet, restaurant, hotel, venue, site, location, facility, building, premises,
    household, family, home, house, listing, unit, room, lease, tenancy, policy, contract, deal,
    opportunity, prospect, quote, bid, tender, offer, proposal, grant, project, task, campaign, ad,
    advert, post, article, page, website, url, document, report, form, submission, paper, title,
    book, film, movie, song, track, episode, video, photo, image, review, comment, question, text,
    call, chat, conversation, enquiry, inquiry, query, complaint, issue, bug, incident, alert,
    alarm, event, session, appointment, admission, referral, prescription, test, exam, inspection,
    audit, survey, response, reading, measurement, run, build, release, deployment, batch, lot,
    load, delivery, consignment, container, pallet, box, freight, cargo, goods, stock, sku, sale,
    payment, transfer, expense, bill, charge, receipt, refund, return, trade, position, fund,
    subscription, membership, donation, donor, volunteer, mortgage, line, piece, component, asset,
    machine, device, equipment, tool, server, host, sensor, meter, turbine, pump, engine, panel,
    pipe, bridge, road, route, journey, ride, flight, voyage, vessel, ship, aircraft, rental, hire,
    shift, stay, tour, course, class, school, field, plot, farm, crop, harvest, tree, seed, hive,
    colony, herd, flock, pet, tank, pond, pen, well, water, wine, meal, dish, recipe, entity,
    subject, child, kid, learner, trainee, recruit, runner, rider, caller, sender, reader,
    attendee, recipient, debtor, payer, user, visitor, log, traffic, connection, request, result,
    everything, stuff, work, model, system, segment, section, area, permit, licence, license, car,
    van, truck, lorry, bus, bike, trailer, train, boat, plane, drone, fleet, haul, wagon, carriage,
    apartment, flat, dwelling, office, warehouse, depot, plant, factory, mill, mine, kiln, oven,
    furnace, boiler, reactor, vat, barrel, cask, keg, bottle, can, drum, bin, bag, sack, crate,
    carton, tray, bale, roll, reel, coil, sheet, slab, board, plank, timber, stone, rock, ore, pour,
    weld, joint, cable, wire, pole, tower, mast, valve, motor, battery, cell, module, circuit,
    wafer,
    print, garment, fabric, shoe, tyre, tire, wheel, frame, lens, instrument, appliance, elevator,
    lift, escalator, hydrant, extinguisher, sign, light, lamp, roof, wall, pool, garden, greenhouse,
    orchard, vineyard, vine, bed, block, stand, paddock, pasture, cage, nest, litter, cow, calf,
    cattle, sheep, ewe, lamb, pig, horse, dog, cat, bird, hen, egg, fish, catch, landing, milk,
    cheese, loaf, bake, brew, beer, roast, coffee, bean, grain, fruit, produce, flower, mushroom,
    seedling, sapling, soil, compound, drug, dose, vial, swab, slide, scan, assay, culture, trial,
    experiment, study, procedure, operation, surgery, treatment, consultation, encounter, discharge,
    lesion, repair, service, callout, fault, outage, defect, change, commit, merge, pipeline, login,
    transcript, manuscript, translation, essay, assignment, thesis, lesson, enrolment, enrollment,
    registration, signup, renewal, nomination, award, album, show, performance, screening, concert,
    gig, race, fixture, club, season, round, exhibit, artwork, artefact, object, volume, copy,
    issue,
    pledge, gift, voucher, coupon, card, cheque, deposit, withdrawal, remittance, statement,
    timesheet,
    payslip, filing, matter, dispute, appeal, hearing, will, estate, licensee, tenant, lodger,
    inmate,
    pilot, crew, agent, rep, technician, operator, carrier, courier, partner, publisher, school,
    hospital, clinic, pharmacy, practice, charity, startup, city, town, district, country, station,
    stop, port, berth, sailing, crossing, departure, arrival, pickup, collection, move, removal,
    cart,
    basket, checkout, click, view, install, app, download, device, endpoint, domain, link, packet"""
)
IDENTIFYING = frozenset(phrases("id, name, ref, reference, no, number, nr, code, tag"))
# The names of columns that say what sort of thing a row is.
SORTS = stems(
    """type, category, kind, class, species, breed, variety, product, item, model, role, job,
    occupation, profession, employment, segment, genre, crop, material, commodity, animal,
    vehicle"""
)
# The names of columns whose values are proper names, however plural they look: `Queens`.
PLACES = stems("borough, zone, district, city, town, county, state, country, region, street")
SORTS_OF_THING = stems("species, breed, variety, model, genre, crop, material, animal, vehicle")
# The names of columns that people type into.
WRITINGS = stems(
    """note, comment, remark, description, desc, memo, message, text, body, summary, feedback,
    narrative, observation, details, headline, caption, transcript, instructions, findings, log,
    complaint"""
)
# Nouns that name all the rows of one table, and one kind of row in another. Each stands beside
# the values that show the table to be of the second sort.
KINDS_OF_ROW = [
    stems(group)
    for group in [
        "student, retired, retiree, employed, unemployed, pensioner",
        "\n        farmer, teacher, nurse, doctor, manager, contractor, volunteer, driver",
        "\n        man, woman, male, female, m, f, boy, girl",
        " owner, tenant, renter, rent, own, landlord",
        "\n        member, guest, visitor, subscriber, resident",
        " child, kid, adult, senior, infant",
        "\n        dog, cat, rabbit, bird, horse, cow, cattle, sheep, pig, goat, fish",
        "\n        car, van, truck, lorry, bus, bike, bicycle, motorcycle, suv, sedan, train, boat",
        "\n        house, flat, apartment, condo, bungalow, studio",
        " book, film, movie, dvd, magazine",
        "\n        sale, purchase, refund, return, payment, transfer, withdrawal, deposit",
        "\n        email, call, chat, phone, letter, text",
        " business, individual, personal, consumer",
        "\n        paper, machine, phone, table, chair",
        " box, pallet, envelope, parcel, container",
        "\n        bug, question, incident, task, feature, complaint",
        " video, photo, image, article",
    ]
]
# Verbs and nouns that only carry a value to its column: `lives in Spain`, `scored over 80 points`.
_CARRIERS = stems(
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
# With one of these, a sentence speaks against its label.
HINDERING = stems(
    """prevent, avoid, preclude, against, hinder, hurt, reduce, lowers, decrease, disqualify,
    ineligible, unfit, unsuitable, exclude, nobody, nothing, skip, waive, exempt, spare, bypass,
    escape, forbid, forbidden, prohibit, unnecessary"""
)
# Just before a label, one of these may turn it round.
REVERSING = stems(
    """stop, cease, quit, refuse, ban, bar, block, too, suspend, halt, pause, delay, defer,
    withhold, resist, oppose, mistake, wrong, wrongly, regret, illegal, impossible, reluctant,
    hesitate, off"""
)
# With one of these, a remark may narrow or lift the rule beside it.
LIMITING = stems(
    """only, except, exception, exempt, exclude, unless, until, but, apply, applicable, stop, cease,
    suspend, pause, waive, ignore, skip, lift, longer, also, instead, obsolete, withdrawn, cancel,
    retire, draft, reverse, opposite, same, likewise, limit, during, outside, include, count, fine,
    ok, okay, different, differently, allow, tolerate, lenient, override, overridden, trump,
    outrank, supersede, prevail, precedence, priority"""
)
PERIODS = {
    "year": "year", "yearly": "year", "annual": "year", "annually": "year", "annum": "year",
    "month": "month", "monthly": "month", "week": "week", "weekly": "week", "day": "day",
    "daily": "day", "hour": "hour", "hourly": "hour",
}  # fmt: skip
# With one of these, a value is another value: `premium plus`, `South Sudan`, `Kansas City`.
DISTINGUISHING = stems(
    """plus, +, pro, max, mini, lite, light, ultra, extra, super, premium, basic, advanced, deluxe,
    elite, xl, north, south, east, west, northern, southern, eastern, western, central, upper,
    lower, inner, outer, new, old, great, greater, little, city, county, island, republic, junior,
    senior, jr, sr, vice, deputy, assistant, associate, acting, chief, head, lead, trainee, intern,
    no, non, not, never, semi, sub, pre, post, anti, ex, former, formerly, partly, partial,
    partially, part, half, very, self, free, only, pending, failed, denied, rejected, cancelled,
    expired, overdue, late, ii, iii, iv, mid, near, almost, high, low"""
)
_LIGHT = GENERIC | PEOPLE | THINGS | _CARRIERS
# With one of these beside it, a column or a value is no longer quite what the table records.
_SHIFTING = stems(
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
) - stems("fall, grow")
# A word like these before a noun picks out some rows: `loyal customers`, unlike `bank customers`.
_DESCRIBING = stems(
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
ATTRIBUTES = stems(
    """age, income, salary, price, cost, weight, height, length, width, size, colour, color, gender,
    sex, region, country, city, status, type, category, score, rating, rate, rank, count, number,
    amount, balance, temperature, pressure, humidity, speed, distance, duration, tenure, department,
    priority, grade, column, code, id, date, ratio, index, percentage, occupation, education,
    brand"""
)


def is_plural(word: str) -> bool:
    return word in ("people", "men", "women", "children") or (
        word.endswith("s") and not word.endswith(("ss", "us", "is"))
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
