labels: [0, 1]
target: is_fraud
columns:
  amt: {range: [1, 20000], format: "${:,}.00"}
  merchant_category: [grocery, gas_station, online_retail, travel, jewellery]
  card_present: [true, false]
  hour_of_day: {range: [0, 23]}
  txn_country: [US, GB, NG, DE]
  home_country: [US, GB, DE]
  account_age_days: {range: [0, 4000]}
  num_prev_declines: {range: [0, 6]}
  credit_limit: {range: [500, 30000]}
  distance_from_home: {range: [0, 9000]}
  pin_used: [0, 1]
sentences: |
  If the transaction country differs from the home country, it is fraud. | 1 | txn_country != `home_country`
  Amounts exceeding the credit limit are fraud. | 1 | amt > credit_limit
  Transactions between midnight and 5am are often fraud. | 1, often | hour_of_day <= 5
  Fraud mostly happens when the hour is before 6. | 1, most | hour_of_day < 6
  Online purchases without a PIN are fraud. | 1 | merchant_category is online_retail and not pin_used
