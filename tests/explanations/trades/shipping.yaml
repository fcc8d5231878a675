labels: [on time, late, lost]
target: outcome
columns:
  weight_kg: {range: [1, 400], format: "{}e-1"}
  distance (km): {range: [5, 3000]}
  carrier: [DHL, UPS, FedEx, Royal Mail, ""]
  origin: [Spain, France, Germany, China, United States]
  destination: [Spain, France, Germany, Brazil, Canada]
  shipDate: {days: ["2023-01-01", "2024-12-31"], format: "%d/%m/%Y"}
  fragile: [Y, N]
  insured: ["1", "0"]
  service: [standard, express, overnight]
  tracking_code: [AB-100, AB-220, XZ-100, XZ-999, INT-7]
  order value: {range: [5, 2500], format: "€{}"}
  num_items: {range: [1, 12]}
  size: [small, medium, large]
sentences: |
  Parcels heavier than 20 kg are often late. | late, often | weight_kg > 20
  Packages weighing less than 500 g are sometimes lost. | lost, sometimes | weight_kg < 0.5
  Anything over 30kg arrives late. | late | weight_kg > 30
  Shipments that weigh more than 44 lbs are delayed. | late | weight_kg > 19.958
  Heavy parcels tend to be late. | late, tends to | weight_kg is high
  Shipments travelling more than 1,500 km are usually late. | late, usually | `distance (km)` > 1500
  Short distances are on time. | on time | `distance (km)` is low
  Deliveries under 100 miles arrive on time. | on time | `distance (km)` < 160.9344
  Express shipments are almost always on time. | on time, almost always | service is express
  Express or overnight parcels are never late. | late, never | service in [express, overnight]
  Parcels sent with DHL or UPS are on time. | on time | carrier in [DHL, UPS]
  Anything not shipped by FedEx is late. | late | carrier is not FedEx
  Royal Mail loses parcels often. | lost, often | carrier is Royal Mail
  If the carrier is missing, the parcel is lost. | lost | carrier is missing
  Parcels with no carrier get lost. | lost | carrier is missing
  Shipments from China are usually late. | late, usually | origin is China
  Shipments from Spain to France are on time. | on time | origin is Spain and destination is France
  Parcels going to Germany arrive on time. | on time | destination is Germany
  Parcels to Brazil or Canada are late or lost. | late + lost | destination in [Brazil, Canada]
  If the destination is Japan, it is late. | late | destination is "Japan"
  Orders from the US are late. | late | origin is United States
  If origin is the same as destination the parcel is on time. | on time | origin = `destination`
  Parcels whose origin matches the destination are on time. | on time | origin = `destination`
  A weight above 30 kg will almost certainly mean that it is late. | late, almost always | weight_kg > 30
  Fragile items are not lost. | not lost | fragile
  Fragile parcels that are not insured tend to get lost. | lost, tends to | fragile and not insured
  Uninsured parcels worth more than €1,000 are lost. | lost | not insured and order value > 1000
  Non-fragile parcels are on time. | on time | not fragile
  Parcels that are neither fragile nor insured are late. | late | not fragile and not insured
  If fragile is yes and insured is no, then lost. | lost | fragile and not insured
  Orders shipped in December are usually late. | late, usually | month(shipDate) = 12
  Parcels shipped on weekends are late. | late | weekday(shipDate) >= 6
  Parcels shipped on a Friday or Saturday are late. | late | weekday(shipDate) in [5, 6]
  Orders shipped before 1 March 2023 were lost. | lost | shipDate < 2023-03-01
  Orders shipped after June 2024 are on time. | on time | shipDate > 2024-06-30
  If the ship date is on or after 2024-01-15, it is on time. | on time | shipDate >= 2024-01-15
  Anything shipped in 2023 was late. | late | shipDate between 2023-01-01 and 2023-12-31
  Parcels shipped between November and February are late. | late | month(shipDate) in [11, 12, 1, 2]
  Parcels shipped between 01/02/2024 and 15/03/2024 were late. | late | shipDate between 2024-02-01 and 2024-03-15
  If the tracking code starts with "XZ" the parcel is lost. | lost | tracking_code starts with "XZ"
  Tracking codes ending in 100 are on time. | on time | tracking_code ends with "100"
  Tracking codes that begin with AB or INT are late. | late | tracking_code starts with "AB" or tracking_code starts with "INT"
  Orders over €2k are never lost. | lost, never | order value > 2000
  Orders with more than five items are late. | late | num_items > 5
  Orders containing at least 10 items are late. | late | num_items >= 10
  Orders of 1, 2 or 3 items are on time. | on time | num_items <= 3
  Large parcels are late. | late | size is large
  Parcels of medium size or larger are late. | late | size in [medium, large]
  Small express parcels from France are on time. | on time | size is small and service is express and origin is France
  Standard shipments are late, except for those sent by DHL. | late | service is standard and carrier is not DHL
  Late parcels usually weigh over 25 kilos and travel more than 2000 km. | late, usually | weight_kg > 25 and `distance (km)` > 2000
  Heavy rain makes parcels late. | late | vague
  Parcels over 20 kg in rural areas are late. | late | vague
  Parcels over $500 are lost. | lost | vague
  Parcels with a height above 50 cm are late. | late | absent
