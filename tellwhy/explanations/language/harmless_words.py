"""Words that can stand in a rule, each in its own place, without changing what it means."""

from tellwhy.explanations.language.words import stems

# Verbs that tie a row to a cell and add nothing: `made in China`, `reads above 5`.
LINKING_VERBS = stems(
    """live, locate, base, situate, reside, work, come, go, goes, going, went, gone, make, take,
    give, given, gave, show, shown, hold, own, carry, use, receive, attend, study, teach, play, run,
    ship, send, deliver, travel, arrive, place, submit, file, open, create, raise, log, report,
    record, measure, score, rate, rank, list, set, put, stand, stay, keep, sit, lie, lying, fall,
    fell, find, found, see, occur, happen, involve, conduct, produce, yield, obtain, achieve,
    attain, earn, complete, done, doing, perform, possess, exhibit, display, feature, need, require,
    ask, book, buy, pay, repay, spend, sell, join, start, sign, register, enrol, enroll, hire, born,
    grow, plant, build, suffer, experience, bound, head, destine, originate, belong, call, name,
    mark, tag, flag, describe, total, sum, finish, choose, chose, chosen, select, pick, handle,
    assign, serve, offer, drive, issue, date, store, treat, diagnose, admit, wait, read, weigh,
    cost, price, value, quote, charge, bill, order, request, claim, apply, bring, generate,
    manufacture, source, supply, import, catch, harvest, collect, house, host, operate, fly, sail,
    depart, land, subscribe, rent, lease, fit, equip, install, power, write, print, publish, post,
    enter, add, cover, span, stretch, amount, number, count, clock, draw, get, say, tell, state,
    indicate, note, observe, detect, confirm, spot, check, tick, turn, meet, lodge, process,
    schedule, plan, specialise, specialize, major, focus, target, aim, purchase, borrow, owe, feed,
    begin, end, contribute, consume, attract, accumulate, rack, pull, hit, seat, sleep, pack, load,
    class, label, code, grade, speak, identify, worth, age, appear, look, remain, feel, nominate,
    recruit, fill, mount, moor, berth, park, stock, graze, sow, brew, bake, roast, bottle, cut,
    cast, mould, weave, paint, coat, finance, fund, back, secure, sponsor, manage, lead, direct,
    develop, design, release, launch, contact, reach, route, dispatch, lay, milk, sample, test,
    inspect, assess, estimate, calculate, time, size, tip, return, sing, star, air, prefer, opt,
    settle, lock"""
)
# Verbs and nouns of giving a label: `send it to review`, `needs a review`, `is a reason to refer`.
LABELLING = stems(
    """send, route, move, pass, forward, direct, refer, put, place, set, mark, flag, tag, label,
    code, log, file, record, list, treat, count, class, call, rate, rank, grade, score, assign,
    give, given, grant, award, issue, offer, apply, book, schedule, order, arrange, open, raise,
    start, run, perform, conduct, carry, do, doing, done, make, take, use, choose, pick, select,
    opt, keep, stay, leave, hold, go, goes, going, went, gone, come, end, land, fall, sit, finish,
    arrive, need, require, demand, want, earn, receive, attain, achieve, obtain, undergo, face,
    suffer, show, see, find, happen, occur, produce, yield, represent, reflect, indicate, expect,
    predict, assume, say, recommend, suggest, advise, consider, regard, deem, declare, judge,
    decide, answer, return, output, trigger, prompt, force, justify, qualify, merit, warrant,
    belong, head, bound, plant, grow, buy, purchase, subject, eligible, suitable, fit, due, ready,
    candidate, ground, reason, cause, case, matter, job, outcome, verdict, decision, action, status,
    result, queue, pile, bucket, team, desk, band, tier, chance, probability, likelihood, odds,
    risk, danger, time, straight, auto, automatic, manual, manually, immediate, instant, instantly,
    promptly, highly, fully, strongly, safely, clear, definite, sure, mandatory, necessary,
    compulsory, enough, way, right, ahead, now, best, let, think, know, try, attend, escalate,
    handle, process, provide"""
)
# What a sentence that gives a label may start with: `send it to review`.
ORDERS = stems(
    """send, route, move, forward, direct, refer, put, place, set, mark, flag, tag, label, code,
    log, file, record, list, treat, count, class, call, rate, rank, grade, score, assign, give,
    grant, award, issue, offer, apply, book, schedule, arrange, make, take, use, choose, pick,
    select, keep, leave, consider, regard, deem, declare, judge, expect, predict, assume, recommend,
    escalate, handle, process, let, pass, run, bring, get, pull, queue, line, hand, push, kick,
    return, think"""
)
# Whoever a row is about, in any trade.
ANYBODY = stems(
    """people, person, individual, customer, client, user, account, company, business, firm, one,
    row, record, case, item, order, supplier, vendor"""
)
# What a value may be one of: `the gold tier`.
CLASSING = stems(
    """area, region, zone, sector, field, stream, department, dept, plan, tier, method, mode, range,
    bracket, band, scale, session, side, color, colour, condition, team, channel, segment, division,
    office, branch, site, line, route, market, territory, state, country, city, brand, model, grade,
    stage, shift, service, program, programme, scheme, industry, variety, species, breed, form,
    basis"""
)
# A number of these is not a number of what they hold.
CONTAINERS = stems(
    """pallet, box, case, crate, pack, packet, carton, bag, sack, pair, set, bundle, batch, lot,
    load, container, roll, ream, tray, bottle, barrel, drum, shift, term, semester, quarter, season,
    cycle"""
)
# What a plain number may count.
COUNTED = stems(
    """unit, piece, item, point, time, star, degree, copy, mark, head, student, pupil, guest, seat,
    member, employee, staff, passenger, mmhg, bpm, rpm, ppm, lux, decibel, calorie, amp, ohm"""
)
# Verbs for a row's coming to be, which suit whatever date a table has.
RECORDING = stems(
    """place, make, create, submit, raise, open, log, receive, file, book, issue, date, enter,
    record, lodge, post, add, take, come, fall, happen, occur, done, go, out, up"""
)
