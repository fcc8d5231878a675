# At most ten entries a table, written with the sentences and before either was scored.
titanic.csv:
  words:
    class: Pclass
    Cherbourg: Embarked is C
    boarded at Cherbourg: Embarked is C
    travelling alone: SibSp + Parch = 0
    paid: Fare
diamonds.csv:
  rows: [stone, diamond]
  words:
    colourless: color in [D, E, F]
  order:
    cut: [Fair, Good, Very Good, Premium, Ideal]
    clarity: [I1, SI2, SI1, VS2, VS1, VVS2, VVS1, IF]
california_housing.csv:
  rows: [district, block, area, neighbourhood]
  words:
    median income: MedInc
    rooms: AveRooms
    bedrooms: AveBedrms
    average occupancy: AveOccup
    residents: Population
  units: {HouseAge: years}
hotel_bookings.csv:
  rows: [booking, reservation, guest, arrival]
  words:
    stay: stays_in_weekend_nights + stays_in_week_nights
    daily rate: adr
    family: children > 0
    Portuguese: country is PRT
    non-refundable deposit: deposit_type is "Non Refund"
  units: {lead_time: days, stay: days}
adult.csv:
  words:
    government: workclass contains "gov"
    self-employed: workclass starts with "Self"
    part-timer: hours-per-week < 35
    married: marital-status starts with "Married"
  order:
    education: [11th, HS-grad, Some-college, Bachelors, Masters, Doctorate]
