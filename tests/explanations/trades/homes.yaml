labels: [cheap, mid-range, luxury]
target: price_band
columns:
  Bedrooms: {range: [0, 7]}
  Bathrooms: {range: [1, 5]}
  Floor area (sq ft): {range: [300, 6000], format: "{:,}"}
  Year built: {range: [1890, 2023]}
  Has Pool: ["Yes", "No"]
  Garage: ["Yes", "No"]
  Neighbourhood: [Old Town, Riverside, North Hills, Docklands]
  Distance to station km: {range: [1, 150], format: "{}e-1"}
  Floor: {range: [0, 30]}
  Energy rating: [A, B, C, D, E, F]
  Property type: [flat, terraced house, detached house, bungalow]
  Monthly fee: {range: [0, 900], format: "€{}"}
  Condition: [poor, fair, good, excellent]
sentences: |
  Homes with no pool or garage are cheap. | cheap | not Has Pool and not Garage
  A 2 bed flat is mid range. | mid-range | Bedrooms = 2 and Property type is flat
  Homes larger than 200 square metres are luxury. | luxury | `Floor area (sq ft)` > 2152.78
  Homes built in the 80s are mid-range. | mid-range | Year built between 1980 and 1989
  Homes more than 5 miles from the station are cheap. | cheap | Distance to station km > 8.05
  Homes in North Korea are cheap. | cheap | vague
  Ground floor flats are cheap. | cheap | vague
  Homes with as many bathrooms as bedrooms are luxury. | luxury | vague
