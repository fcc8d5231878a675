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
  Loss-making orders need a review. | review | profit < 0
  Approve if the margin (Profit / Sales) is over 25%. | approve | profit / sales > 0.25
  Review if quantity x price exceeds $2,000. | review | quantity * price > 2000
  Review if sales per unit of quantity is more than 300. | review | sales / quantity > 300
  Review if Sales * Discount > 100. | review | sales * discount > 100
  Reject when returns exceed a tenth of the quantity. | reject | returns > 0.1 * quantity
  Review orders that shipped more than a week after they were ordered. | review | days(order date, ship date) > 7
  Ship date before order date is a data error, so reject it. | reject | ship date < `order date`
  Review orders from the last 90 days. | review | days(order date, today) between 0 and 90
  Orders older than a year are rejected. | reject | order date < 2025-12-25
  Review everything with an order date in Q4 2025. | review | order date between 2025-10-01 and 2025-12-31
  Review orders placed in Q4. | review | quarter(order date) = 4
  Review orders placed in the second half of 2025. | review | order date between 2025-07-01 and 2025-12-31
  Review if the ship date is between March and May 2026. | review | ship date between 2026-03-01 and 2026-05-31
  Review orders over 2000. | review | vague
  Reject discounts over 50%. (Does not apply to the West.) | reject | discount > 0.5 and region is not West
  Reject discounts over 50%. Don't reject Corporate. | reject | discount > 0.5 and segment is not Corporate
  Reject discounts over 50%. Veterans are exempt. | reject | vague
  Quantity above 10 is always rejected, no matter what. | reject, always | quantity > 10
  NY and OH orders with any discount go to review. | review | state in [New York, Ohio] and discount > 0
  Sales over 500 are reviewed. For Corporate the limit is 900. | review | sales > 900 or (sales > 500 and segment is not Corporate)
  Review if sales exceed 300 in the East, 500 in the West and 700 elsewhere. | review | sales > 700 or (region is East and sales > 300) or (region is West and sales > 500)
  Review if any two of the following apply: discount over 20%; negative profit; quantity over 10. | review | at least 2 of (discount > 0.2, profit < 0, quantity > 10)
  Review if exactly one of these holds: insured, quantity over 10. | review | (insured or quantity > 10) and not (insured and quantity > 10)
  Discount must be 50% or less, otherwise reject. | reject | discount > 0.5
  Discount cannot exceed 40%, or the order is rejected. | reject | discount > 0.4
  Corporate orders must have a discount below 20%, otherwise review. | review | segment is Corporate and discount >= 0.2
  Sales must be under 300 for East and under 600 for West, otherwise reject. | reject | (region is East and sales >= 300) or (region is West and sales >= 600)
  Orders must be insured to be approved. | approve | vague
  The bottom 5% of orders by profit get rejected. | reject | profit <= bottom(profit, 5%)
  Reject Copiers with a discount over 50% since Binders carry the margin. | reject | category is Copiers and discount > 0.5
  Reject Corporate orders if profit as a share of sales is under 10%. | reject | segment is Corporate and profit / sales < 0.1
  #3 - East, Paper, sales under 200: reject | reject | region is East and category is Paper and sales < 200
  Non-corporate orders get reviewed. | review | segment is not Corporate
  Orders with high sales and profit are approved. | approve | sales is high and profit is high
  More returns and fewer tenure months lead to review. | review | returns is higher and tenure_months is lower
  Reject orders from Iceland. | reject | vague
  Reject if the destination is male. | reject | vague
  Reject the premium plan. | reject | vague
  Reject if the plan is basic plus. | reject | vague
  Reject if the payment is gift. | reject | vague
  Reject tables with a discount over 0.3. | reject | vague
  Reject machines with a discount over 0.3. | reject | vague
  Review all Corporate orders except Accessories. | review, always | vague
  Reject if weight is over 5 miles. | reject | vague
  Reject if the price is $50-$100. | reject | price between 50 and 100
  Corporate orders are too risky to approve. | approve | vague
  Corporate orders are too heavy to approve. | approve | vague
  The bank forbids approving Corporate orders. | approve | vague
  We stopped approving orders under 20 kg. | approve | vague
  We used to approve Corporate orders. | approve | vague
  Corporate customers apply for approval. | approve | vague
  Do not send Corporate orders to review. | not review | segment is Corporate
  Reject if the note has fewer than 4 words. | reject | words(note) < 4
  Reject if tags contains "vip". | reject | tags contains item "vip"
  Reject if there are more than 2 tags. | reject | items(tags) > 2
  If the sku is not in (A1, A2, A3, A4, A5, A6, A7, A8, A9), reject. | reject | sku is B1
  Reject Copiers with sales over 900, and also any order with a quantity over 12. | reject | (category is Copiers and sales > 900) or quantity > 12
  Review sales over 300 if it's East, and over 700 if it's any other region. | review | sales > 700 or (region is East and sales > 300)
  Reject where the note has "win" as a separate word. | reject | note contains word "win"
  Reject if there is something written in the note. | reject | vague
