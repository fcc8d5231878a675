# The examples of the reader's named rules are about this table too.
labels: [approve, review, reject]
target: decision
columns:
  order id: {range: [100000, 100070], format: "US-{}"}
  order date: {days: ["2024-01-01", "2026-12-31"], format: "%Y-%m-%d"}
  ship date: {days: ["2025-01-01", "2027-03-01"], format: "%Y-%m-%d"}
  due date: {days: ["2026-09-01", "2027-03-01"], format: "%Y-%m-%d"}
  mode: [Standard Class, First Class, Second Class, Same Day]
  segment: [Consumer, Corporate, Home Office]
  region: [East, West, Central, South]
  state: [Texas, Ohio, Illinois, New York]
  origin: [Spain, Ireland, Austria]
  destination: [Spain, Ireland, Mali]
  category: [Binders, Paper, Chairs, Appliances, Copiers]
  plan: [basic, premium plus, trial]
  grade: [A, B, C]
  carrier: [DHL, UPS]
  payment: [card online, card instore, cash, return]
  sku: [A1, A2, A3, A4, A5, A6, A7, A8, A9, B1]
  sales: {range: [5, 1000]}
  profit: {range: [-200, 400]}
  discount: {range: [0, 80], format: "0.{:02d}"}
  price: {range: [1, 600], format: "${}"}
  quantity: {range: [1, 14]}
  returns: {range: [0, 6]}
  weight_kg: ["", 1, 2, 4, 8, 12, 30]
  monthly fee: {range: [5, 60]}
  tenure_months: {range: [1, 72]}
  insured: ["yes", "no"]
  passed check: ["yes", "no"]
  email: [a@example.com, b@example.org, ""]
  tags: ['["vip", "new"]', '["non-vip"]', "[]", '["new", "bulk", "gift"]']
  note: [gift wrap please, call before the window shuts, could win a prize, "", left at the back door after two calls went unanswered]
sentences: |
