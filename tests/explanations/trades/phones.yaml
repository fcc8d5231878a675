labels: [high, medium, low]
target: risk
columns:
  customerID: {range: [1000, 9999], format: "{}-VHVEG"}
  SeniorCitizen: [0, 1]
  tenure: {range: [0, 72]}
  PhoneService: [Yes, No]
  MultipleLines: [Yes, No, No phone service]
  InternetService: [DSL, Fiber optic, No]
  StreamingTV: [Yes, No, No internet service]
  StreamingMovies: [Yes, No, No internet service]
  Contract: [Month-to-month, One year, Two year]
  PaperlessBilling: [Yes, No]
  PaymentMethod: [Electronic check, Mailed check, Bank transfer (automatic), Credit card (automatic)]
  MonthlyCharges: {range: [18, 120]}
  TotalCharges: {range: [18, 8700]}
sentences: |
  Seniors paying more than $80 a month are high risk. | high | SeniorCitizen and MonthlyCharges > 80
  Customers paying over $80 per month are high risk. | high | MonthlyCharges > 80
  Customers with charges over $5,000 in total are low risk. | low | TotalCharges > 5000
  Customers paying over $80 are high risk. | high | vague
  Customers with charges over $5,000 are low risk. | low | vague
  Customers with a bill over $100 are high risk. | high | vague
  Phone-only customers are low risk. | low | vague
  Customers who only have phone service are low risk. | low | vague
  Customers with streaming are low risk. | low | vague
  Customers with no phone service are low risk. | low | not PhoneService
  Customers with no internet service are low risk. | low | InternetService is No
  If InternetService is DSL, it is low. | low | InternetService is DSL
  Customers with InternetService are low risk. | low | InternetService is not No
  One or two year contracts are low risk. | low | Contract in [One year, Two year]
  Households that stream both TV and movies are medium risk. | medium | StreamingTV is Yes and StreamingMovies is Yes
  Anything longer is low risk. | low | vague
  Customers with a monthly bill over $80 are high risk. | high | MonthlyCharges > 80
  Customers with a bill are high risk. | high | vague
