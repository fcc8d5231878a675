labels: [rice, wheat, maize, chickpea]
target: crop
columns:
  rainfall_mm: {range: [20, 300]}
  avg_temp: {range: [-5, 42]}
  humidity: {range: [15, 99], format: "{}%"}
  soil_ph: {range: [40, 90], format: "{}e-1"}
  soil_type: [clay, sandy, loam, black]
  N: {range: [0, 140]}
  irrigated: [yes, no]
  season: [spring, summer, autumn, winter]
  area_ha: {range: [1, 80]}
  altitude: {range: [0, 2500], format: "{} m"}
sentences: |
  Rice gets more than 200 mm of rain. | rice | rainfall_mm > 200
  Rice needs more than 200 mm of rain. | rice | vague
  Rice grows best in clay soil with high humidity. | rice | soil_type is clay and humidity is high
  Plant wheat when the temperature is between 10 and 20 degrees. | wheat | avg_temp between 10 and 20
  Wheat is usually grown in winter. | wheat, usually | season is winter
  Fields with sandy soil and less than 8 cm of rainfall suit chickpeas. | chickpea | soil_type is sandy and rainfall_mm < 80
  If pH is from 5.5 to 7, grow maize. | maize | soil_ph between 5.5 and 7
  Maize does not grow below -2 degrees. | not maize | avg_temp < -2
  Never plant rice if the field is not irrigated. | rice, never | not irrigated
  Irrigated fields larger than 50 hectares are typically rice or wheat. | rice + wheat, typically | irrigated and area_ha > 50
  Fields under 10 acres are chickpea. | chickpea | area_ha < 4.047
  Humidity of 80 per cent or more favours rice. | rice | humidity >= 80
  Above 1,500 m, it is neither rice nor maize. | not rice + maize | altitude > 1500
  At altitudes over 2 km the crop is wheat. | wheat | altitude > 2000
  If N > 100 then maize. | maize | N > 100
  Loamy soil in the summer means maize. | maize | soil_type is loam and season is summer
  In spring or fall, black soil is used for chickpea. | chickpea | season in [spring, autumn] and soil_type is black
  Hot fields with low rainfall are for chickpeas. | chickpea | avg_temp is high and rainfall_mm is low
  Any soil other than clay is not suitable for rice. | not rice | soil_type is not clay
  Very high rainfall almost certainly means rice. | rice, almost always | rainfall_mm is very high
  Temperature < 15 and humidity <= 40% => wheat | wheat | avg_temp < 15 and humidity <= 40
  10 < temperature < 20 gives wheat. | wheat | avg_temp > 10 and avg_temp < 20
  Rice: rainfall over 180, clay soil, irrigated. | rice | rainfall_mm > 180 and soil_type is clay and irrigated
  Acidic soil suits rice. | rice | vague
  Fields with potassium above 40 grow maize. | maize | absent
