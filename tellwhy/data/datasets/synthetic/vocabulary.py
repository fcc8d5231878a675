"""Model-written words for synthetic tasks: many, so that a model learns the logic instead."""


def _listed(text: str) -> list[str]:
    return [" ".join(item.split()) for item in text.split(",")]


def _named_lists(text: str) -> dict[str, list[str]]:
    lines = (line.partition(":") for line in text.strip().splitlines())
    return {name: _listed(items) for name, _, items in lines}


CATEGORIES = _named_lists("""
material: steel, oak, glass, clay, wool, copper, rubber, granite, bamboo, plastic
shade: crimson, teal, amber, ivory, violet, olive, navy, grey, gold, maroon
paint: red, green, blue, white, black, yellow, purple, silver
outline: round, square, oval, flat, conical, twisted, hexagonal
texture: smooth, rough, waxy, grainy, sticky, silky, brittle
pattern: striped, spotted, plain, checked, marbled, banded
habitat: forest, desert, marsh, tundra, reef, meadow, cave, river bank
diet: seeds, insects, fish, leaves, nectar, fruit, plankton
season: spring, summer, autumn, winter
weekday: Monday, Tuesday, Wednesday, Thursday, Friday, Saturday, Sunday
month: January, March, April, June, July, September, October, December
shift: morning, afternoon, evening, night
heading: north, south, east, west, north east, south west
bearing: N, S, E, W, NNE, SSW, ENE, WNW
continent: Europe, Asia, Africa, South America, North America, Australia
country: Peru, Kenya, Norway, Japan, Canada, India, Spain, New Zealand
port: Lisbon, Osaka, Mombasa, Halifax, Bergen, Cape Town, Valparaiso
language: French, Hindi, Swahili, Korean, Dutch, Arabic, Polish
terrain: hilly, level, rocky, sandy, muddy, icy
soil: loam, chalk, peat, silt, gravel
sky: clear, cloudy, foggy, stormy, hazy, overcast
climate: arid, tropical, temperate, polar, alpine
fuel: diesel, petrol, electric, hydrogen, coal, gas
gearbox: manual, automatic
vehicle: van, truck, bicycle, tram, ferry, scooter, bus
payment method: cash, card, cheque, voucher, bank transfer
plan: free, basic, premium, family, enterprise
contract: monthly, yearly, permanent, temporary
channel: email, phone, post, web, in person
browser: desktop, mobile, tablet, kiosk
department: sales, legal, research, support, finance, logistics
occupation: nurse, farmer, pilot, teacher, plumber, clerk, chef, student
schooling: primary, secondary, college, doctorate
household: single, couple, family, shared
tenure type: owned, rented, leased, borrowed
building: cottage, tower, barn, warehouse, villa, cabin
roof: tile, slate, thatch, metal, felt
heating: stove, boiler, heat pump, solar
priority: low, medium, high, urgent
risk level: low, moderate, high
build: tiny, small, medium, large, huge
stature: short, average, tall
condition: new, used, worn, damaged, restored
quality: poor, fair, good, excellent
tier: bronze, silver, gold, platinum
band: A, B, C, D, E
batch code: X1, X2, K7, M4, Q9, T3
stage: egg, larva, juvenile, adult
growth: slow, steady, fast
flavour: sweet, sour, bitter, salty, smoky, mild
scent: floral, woody, citrus, earthy, minty
grain: wheat, rice, barley, maize, rye, millet
roast: light, medium, dark
packaging: box, jar, can, pouch, crate, bottle
storage: frozen, chilled, dry, ambient
genre: jazz, folk, opera, blues, techno, reggae
instrument: piano, flute, drum, cello, harp, trumpet
sport: tennis, rowing, hockey, cycling, judo, cricket
position: front, middle, back
side: left, right
switch: on, off
gate: open, closed
signal: weak, normal, strong
phase: solid, liquid, vapour
finish: matte, gloss, satin
leaf edge: serrated, lobed, wavy, even
beak: hooked, straight, curved, broad
coat: furry, scaly, bare, spiny, feathered
activity: nocturnal, diurnal
blood group: A, B, AB, O
test result: positive, negative
trend: rising, falling, stable
""")

FLAGS = _listed("""
    insured, certified, imported, organic, waterproof, portable, refundable, furnished, vaccinated,
    smoker, employed, retired, subscribed, verified, encrypted, wireless, recycled, fragile,
    magnetic, hollow, flammable, transparent, aquatic, migratory, horned, striped tail, webbed feet,
    shell, claws, antennae, gills, thorns, flowers, garden, garage, lift, balcony, warranty,
    has children, owns a car, first visit, paid on time, night flight, near the coast, on sale,
    in stock, gift wrapped, backup, alarm, licence, irrigated, shaded, heated, inspected, fever,
    cough, allergy, overtime, remote work, referral
""")

# name: lowest value, highest value, decimal places
MEASURES = _named_lists("""
age: 1, 95, 0
weight: 2, 140, 1
height (cm): 20, 210, 0
width: 1, 60, 1
depth: 0, 400, 0
diameter: 0.5, 30, 2
volume: 10, 2000, 0
mass (g): 5, 900, 1
density: 0.2, 12, 2
wingspan: 8, 250, 0
number of rooms: 1, 9, 0
number of petals: 3, 12, 0
number of wheels: 2, 8, 0
number of visits: 0, 25, 0
doors: 1, 6, 0
floors: 1, 40, 0
siblings: 0, 6, 0
eggs laid: 1, 15, 0
complaints: 0, 10, 0
stars: 1, 5, 0
rating: 0, 10, 1
exam score: 0, 100, 0
attendance: 40, 100, 1
income: 12000, 150000, 0
balance: -2000, 9000, 0
price: 1, 500, 2
monthly rent: 300, 3500, 0
discount: 0, 60, 0
interest rate: 0.5, 15, 2
debt ratio: 0, 1, 2
credit score: 300, 850, 0
units sold: 0, 5000, 0
employees: 1, 800, 0
years of service: 0, 40, 0
year built: 1890, 2020, 0
days overdue: 0, 120, 0
duration: 1, 240, 0
waiting time: 0, 90, 1
hours of sleep: 3, 11, 1
distance (km): 1, 1500, 0
mileage: 1000, 220000, 0
speed: 5, 180, 0
altitude: 0, 4800, 0
latitude: -60, 70, 1
slope: 0, 45, 1
temperature: -20, 45, 0
water temperature: 0, 32, 1
snow cover: 0, 150, 0
moisture: 5, 95, 0
visibility: 0.1, 20, 1
air pressure: 940, 1060, 0
noise level: 25, 115, 0
acidity: 2, 11, 1
salinity: 0, 40, 2
sugar content: 0, 65, 1
calories: 20, 950, 0
protein: 0, 45, 1
dose: 0.25, 8, 2
pulse: 45, 170, 0
glucose: 60, 240, 0
voltage: 1, 240, 0
current: 0.01, 5, 3
battery level: 0, 100, 0
engine power: 40, 450, 0
torque: 50, 700, 0
latency (ms): 1, 900, 0
error rate: 0, 0.3, 3
file size: 1, 9000, 0
page count: 20, 1200, 0
followers: 0, 60000, 0
purity: 0.5, 1, 3
yield: 0.5, 14, 1
""")

LABEL_SETS = [
    _listed(labels)
    for labels in (
        "accepted, rejected, deferred, escalated, withdrawn",
        "alpha, beta, gamma, delta, omega",
        "falcon, otter, lizard, beetle, salmon",
        "maple, cedar, willow, birch, spruce",
        "quartz, basalt, jade, onyx, topaz",
        "keep, repair, replace, sell, donate",
        "healthy, infected, dormant, injured, immune",
        "genuine, forged, copied, altered, stolen",
        "economy, business, luxury, cargo, charter",
        "beginner, amateur, skilled, expert, master",
    )
]

TARGETS = _listed("label, kind, category, class, outcome, variety, verdict, species, decision")

ONSETS = _listed("b, bl, br, d, dr, f, fl, g, gl, gr, j, k, kr, l, m, n, p, pl, r, sk, sn, t, v, z")
VOWELS = _listed("a, e, i, o, u, oo")
ENDINGS = _listed("b, ck, f, g, k, lk, m, mp, p, rb, rk, sh, v, x, z, zz")
