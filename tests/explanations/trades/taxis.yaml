labels: [fine, check, refund]
target: audit
columns:
  passengers: {range: [0, 6]}
  distance: {range: [0, 30]}
  fare: {range: [3, 120]}
  tip: {range: [0, 30]}
  tolls: [0, 0, 5.76]
  total: {range: [5, 150]}
  color: [yellow, green]
  payment: [cash, credit card]
  pickup_borough: [Manhattan, Queens, Brooklyn]
  dropoff_borough: [Manhattan, Queens, Brooklyn, Bronx]
sentences: |
  Green taxis paid in cash are checked. | check | color is green and payment is cash
  Rides from Queens or Brooklyn to Manhattan are checked. | check | pickup_borough in [Queens, Brooklyn] and dropoff_borough is Manhattan
  Rides not from Manhattan are checked. | check | pickup_borough is not Manhattan
  Manhattan pickups are fine. | fine | pickup_borough is Manhattan
  Passengers who pay cash are checked. | check | payment is cash
  Rides in the Bronx are checked. | check | vague
  Rides to or from Queens are checked. | check | vague
  Rides over $60 are checked. | check | vague
  Tips above 25% are checked. | check | vague
  No tolls and under 2 miles: fine. | fine | vague
  Check a total over $20 and under 2 miles. | check | vague
  Check the cheapest tenth of rides. | check | fare <= bottom(fare, 10%)
  Check rides in the top third by tip. | check | tip >= top(tip, 33.33%)
