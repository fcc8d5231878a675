labels: [1, 2, 3]
target: tier
columns:
  alcohol: {range: [90, 150], format: "{}e-1"}
  price: {range: [4, 90], format: "{},50 €"}
  medals: {range: [0, 3]}
  colour: [red, white, rosé]
  organic: [yes, no]
sentences: |
  If medals is 3, the tier is 1. | 1 | medals = 3
  Wines with 2 medals are tier 2. | 2 | medals = 2
  Tier 3 wines usually cost less than 10,50 euros. | 3, usually | price < 10.5
  Red wines above 13.5% alcohol belong to class 1. | 1 | colour is red and alcohol > 13.5
  Cheap wines are in the third tier. | 3 | price is low
  Organic wines are tier one or two. | 1 + 2 | organic
  Rose wines are never 1. | 1, never | colour is rosé
  If alcohol is under 10 then 3. | 3 | alcohol < 10
  Wines with 1 or 2 medals are not in tier 3. | not 3 | medals in [1, 2]
  Wines that cost over 60 euros have a tier below 3. | 1 + 2 | price > 60
