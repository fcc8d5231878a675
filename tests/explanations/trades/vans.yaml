labels: [unacceptable, acceptable, good, very good]
target: Verdict
columns:
  Purchase price: [low, med, high, vhigh]
  Upkeep cost: [low, med, high, vhigh]
  Seats: ["2", "3", "4", "5more"]
  Crash safety: [low, med, high]
  Cargo space: [small, med, big]
  front-left-tyre: [x, o, b]
  front-right-tyre: [x, o, b]
  Driver's age: {range: [18, 70]}
  Owner's age: {range: [18, 70]}
  Owner now working?: ["Yes", "No"]
sentences: |
  Vans with poor crash safety are unacceptable. | unacceptable | Crash safety is low
  If safety is high and the purchase price is low, the verdict is very good. | very good | Crash safety is high and Purchase price is low
  Vans with 2 seats are never acceptable. | acceptable, never | Seats = 2
  Vans with a medium upkeep cost and big cargo space are good or very good. | good + very good | Upkeep cost is med and Cargo space is big
  Vans that seat more than 3 people are acceptable. | acceptable | Seats >= 4
  Vans with high or very high upkeep costs are not good. | not good | Upkeep cost in [high, vhigh]
  An o in the front-right tyre means acceptable. | acceptable | front-right-tyre is o
  If both front left and front right tyres are x, the verdict is good. | good | front-left-tyre is x and front-right-tyre is x
  When front-left-tyre is b and front-right-tyre is not b it is unacceptable. | unacceptable | front-left-tyre is b and front-right-tyre is not b
  Drivers older than 50 are acceptable. | acceptable | Driver's age > 50
  If the owner's age is less than 30 then the verdict is good. | good | Owner's age < 30
  If the owner is not working, it is unacceptable. | unacceptable | Owner now working? is no
  Most acceptable vans have 4 or more seats and at least medium safety. | acceptable, most | Seats >= 4 and Crash safety in [med, high]
  Seats value is 4 so verdict is acceptable | acceptable | Seats = 4
  Vans with a large cargo space are good. | good | Cargo space is big
