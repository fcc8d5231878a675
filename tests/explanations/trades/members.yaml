labels: ["Yes", "No"]
target: Bought Extended Warranty
columns:
  Age: {range: [18, 70]}
  AnnualIncome: {range: [3, 18], format: "{}00000"}
  FamilyMembers: {range: [1, 9]}
  FrequentShopper: ["Yes", "No"]
  EverReturnedItem: ["Yes", "No"]
  GraduateOrNot: ["Yes", "No"]
  Employment Type: [Government Sector, Private Sector/Self Employed]
  Variance of spend: {range: [-70, 70], format: "{}e-1"}
  Skewness of spend: {range: [-70, 70], format: "{}e-1"}
sentences: |
  People with an annual income above 1,300,000 usually buy the extended warranty. | Yes, usually | AnnualIncome > 1300000
  Frequent shoppers are more likely to buy a warranty. | Yes, more likely | FrequentShopper
  People who have never returned an item do not buy the warranty. | No | not EverReturnedItem
  Most people who are not frequent shoppers did not take the warranty. | No, most | not FrequentShopper
  Customers older than 32 with more than 5 family members purchased a warranty. | Yes | Age > 32 and FamilyMembers > 5
  Government employees are less likely to get a warranty. | Yes, less likely | Employment Type is Government Sector
  Private sector workers tend to have a warranty. | Yes, tends to | Employment Type starts with "private"
  Non-graduates do not buy. | No | not GraduateOrNot
  Age below 30 belongs in the No group. | No | Age < 30
  Families of 6 or more usually opt for the warranty. | Yes, usually | vague
  Those who earn less than 10 lakh won't buy a warranty. | No | AnnualIncome < 1000000
  If the variance and skewness are both positive then no warranty is bought. | No | Variance of spend > 0 and Skewness of spend > 0
  Variance below -1.5 and skewness below 5 is yes. | Yes | Variance of spend < -1.5 and Skewness of spend < 5
  If skewness is negative, it's a no. | No | Skewness of spend < 0
  People who bought the warranty are mostly over 33 years of age. | Yes, most | Age > 33
  Most of the people that did not buy the warranty have never returned an item. | No, most | not EverReturnedItem
  Warranty buyers have higher incomes than non-buyers. | Yes | AnnualIncome is higher
