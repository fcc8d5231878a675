labels: [scrap, rework, ship]
target: disposition
columns:
  Thickness (mm): {range: [10, 60], format: "{}e-1"}
  defect_count: {range: [0, 9]}
  Line: [A, B, C]
  shift: [day, night, weekend]
  supplier: [Acme Ltd, Borealis, Chen & Sons]
  oven_temp_C: {range: [150, 260]}
  humidity: {range: [20, 90], format: "{}%"}
  passed_inspection: [Y, N]
  weight: {range: [200, 3000], format: "{} g"}
  operator_experience_years: {range: [0, 30]}
  surface: [smooth, scratched, cracked, dented]
  batch size: {range: [100, 20000]}
  vibration: {range: [-20, 20]}
sentences: |
  Defect-free parts ship. | ship | defect_count = 0
  Parts that failed inspection are never shipped. | ship, never | not passed_inspection
  Parts thicker than half a centimetre are reworked. | rework | `Thickness (mm)` > 5
  Night shift parts from line B often need rework. | rework, often | shift is night and Line is B
  If oven temperature drops below 170 C, rework the part. | rework | oven_temp_C < 170
  If oven temperature drops over 20 C, rework the part. | rework | vague
  Vibration below -5 or above +5 means scrap. | scrap | vibration < -5 or vibration > 5
  Parts from Chen and Sons are shipped. | ship | supplier is "Chen & Sons"
