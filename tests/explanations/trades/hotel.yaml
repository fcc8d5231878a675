labels: [cancel, keep]
target: outcome
columns:
  lead_time_days: {range: [0, 400]}
  nights: {range: [1, 21]}
  adults: {range: [1, 4]}
  children: {range: [0, 3]}
  room_type: [Single, Double, Suite, Family]
  channel: [Direct, Online travel agent, Corporate, Phone]
  deposit_paid: ["yes", "no"]
  is_repeat_guest: ["true", "false"]
  price_per_night: {range: [40, 600], format: "£{}"}
  arrival_date: {days: ["2023-01-01", "2024-12-31"], format: "%Y-%m-%d"}
  country: [UK, France, Germany, United States, Spain]
  previous_cancellations: {range: [0, 5]}
  booking_ref: {range: [1000, 9999], format: "WEB-{}"}
  email: [a@gmail.com, b@corp.org, c@uni.edu, ""]
  discount_pct: {range: [0, 50]}
sentences: |
  If no deposit was paid and the lead time is longer than 90 days, expect a cancellation. | cancel | not deposit_paid and lead_time_days > 90
  Guests with no previous cancellations keep their booking. | keep | previous_cancellations = 0
  Arrivals after 1 June 2024 are usually kept. | keep, usually | arrival_date > 2024-06-01
  If the email ends with .edu, it is cancelled. | cancel | email ends with ".edu"
  Rooms costing more than 300 a night are often cancelled. | cancel, often | price_per_night > 300
  Guests paying £100 or less per night rarely cancel. | cancel, rarely | price_per_night <= 100
  Bookings with no children and only one adult are cancelled. | cancel | children = 0 and adults = 1
  Bookings under 100 pounds are kept. | keep | price_per_night < 100
  The higher the price, the less likely the guest is to cancel. | cancel, less likely | price_per_night is higher
  It's very rare that a guest with a deposit cancels. | cancel, rarely | deposit_paid
  Double rooms with a lead time of no more than a fortnight are kept. | keep | room_type is Double and lead_time_days <= 14
  Bookings with a lead time longer than the notice period are kept. | keep | vague
  First-time guests cancel more often. | cancel, more likely | vague
  Stays of a week or longer get cancelled. | cancel | vague
  A price within 10% of 200 is kept. | keep | vague
  If the booking ref ends with zero, cancel. | cancel | booking_ref ends with "0"
  If the email starts with a number, cancel. | cancel | vague
  Repeat guests who are likely to complain are cancelled. | cancel | vague
  Suite bookings that suggest trouble are cancelled. | cancel | vague
