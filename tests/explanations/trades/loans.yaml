labels: [approve, decline]
target: decision
columns:
  applicant_id: {range: [1000, 9999]}
  age: {range: [18, 80]}
  annual_income: {range: [8, 160], format: "${},000"}
  debt: {range: [0, 90], format: "{}000"}
  loan_amount: {range: [1, 60], format: "{}000"}
  credit_score: {range: [300, 850]}
  credit lines: {range: [0, 9]}
  dti: {range: [5, 70], format: "0.{:02d}"}
  employment: [employed, self-employed, unemployed, retired, student]
  years_employed: {range: [0, 30]}
  owns_home: [yes, no]
  late_payments: {range: [0, 6]}
  purpose: [car, education, home improvement, debt consolidation, wedding]
  region: [North, South, East, West]
  has_cosigner: ["True", "False"]
sentences: |
  Applicants with an income above 50,000 are usually approved. | approve, usually | annual_income > 50000
  Approve if income is over $50k. | approve | annual_income > 50000
  Decline anyone under 21. | decline | age < 21
  Anyone younger than twenty-one is declined. | decline | age < 21
  We never approve applicants who are unemployed. | approve, never | employment is unemployed
  Unemployed applicants are rarely approved. | approve, rarely | employment is unemployed
  If the credit score is below 580, decline. | decline | credit_score < 580
  credit score >= 700 -> approve | approve | credit_score >= 700
  A credit score of 720 or more almost always means approval. | approve, almost always | credit_score >= 720
  A credit score of at least 700 and no late payments gets you approved. | approve | credit_score >= 700 and late_payments = 0
  People who own a home tend to be approved. | approve, tends to | owns_home
  People who don't own their home are less likely to be approved. | approve, less likely | not owns_home
  Homeowners are usually approved. | approve, usually | owns_home
  Loans above 40,000 are declined unless there is a cosigner. | decline | loan_amount > 40000 and not has_cosigner
  Approve unless the applicant has more than two late payments. | approve | late_payments <= 2
  Applicants aged between 25 and 60 are likely to be approved. | approve, likely | age between 25 and 60
  Applicants aged 25-60 get approved. | approve | age between 25 and 60
  Applicants between the ages of 30 and 45 are approved. | approve | age between 30 and 45
  Those in their 30s are often approved. | approve, often | age >= 30 and age < 40
  Applicants over 70 years old are declined. | decline | age > 70
  Applicants who are 65 or older are not approved. | not approve | age >= 65
  People under 21 and over 75 are declined. | decline | age < 21 or age > 75
  Decline when age is below 21 or above 75. | decline | age < 21 or age > 75
  If the debt-to-income ratio exceeds 43%, the loan is declined. | decline | vague
  DTI under 0.2 is a sign of approval. | approve | dti < 0.2
  Applicants whose debt is greater than their income are rejected. | decline | debt > annual_income
  Decline if debt is more than half of income. | decline | debt > 0.5 * annual_income
  If the loan amount is more than twice the income, decline. | decline | loan_amount > 2 * annual_income
  Decline when debt exceeds 40% of annual income. | decline | debt > 0.4 * annual_income
  Applicants with more debt than income are declined. | decline | debt > annual_income
  High earners are usually approved. | approve, usually | annual_income is high
  Applicants with a low credit score are usually declined. | decline, usually | credit_score is low
  A good credit score leads to approval. | approve | credit_score is high
  Applicants with a high income (over 90k) are approved. | approve | annual_income > 90000
  Applicants earning less than 20 thousand dollars a year are declined. | decline | annual_income < 20000
  Anyone who earns fifty thousand or more is approved. | approve | annual_income >= 50000
  Income between 40 and 80k usually means approve. | approve, usually | annual_income between 40000 and 80000
  Students and retired people are usually declined. | decline, usually | employment in [student, retired]
  Self-employed applicants with fewer than 2 years employed are declined. | decline | employment is self-employed and years_employed < 2
  Applicants who have been employed for more than 5 years are approved. | approve | employment is employed and years_employed > 5
  Applicants who are neither employed nor retired are declined. | decline | employment not in [employed, retired]
  If the region is not North or South, decline. | decline | region not in [North, South]
  Applicants from the north, east or west are approved. | approve | region in [North, East, West]
  Wedding loans are rarely approved. | approve, rarely | purpose is wedding
  Loans for a car or for education usually go through. | approve, usually | purpose in [car, education]
  Debt consolidation loans over $20,000 are declined. | decline | purpose is debt consolidation and loan_amount > 20000
  Approve when (income > 60000 and debt < 10000) or credit score > 780. | approve | (annual_income > 60000 and debt < 10000) or credit_score > 780
  Approve if income is above 60k and either the credit score is above 700 or there is a cosigner. | approve | annual_income > 60000 and (credit_score > 700 or has_cosigner)
  Applicants with a cosigner or a credit score over 750 are approved. | approve | has_cosigner or credit_score > 750
  Applicants without a cosigner and with a score under 600 are declined. | decline | not has_cosigner and credit_score < 600
  Applicants with no debt are always approved. | approve, always | debt = 0
  Applicants with no more than one late payment are approved. | approve | late_payments <= 1
  Applicants with 3+ late payments are declined. | decline | late_payments >= 3
  Applicants with any late payments are unlikely to be approved. | approve, unlikely | late_payments > 0
  80% of applicants with a cosigner are approved. | approve, 0.8 | has_cosigner
  Applicants with a cosigner are approved 90% of the time. | approve, 0.9 | has_cosigner
  Nine out of ten students are declined. | decline, 0.9 | employment is student
  No applicant with a credit score under 500 is approved. | approve, never | credit_score < 500
  Most approved applicants have an income of more than 45,000. | approve, most | annual_income > 45000
  Declined applicants typically have 4 or more late payments. | decline, typically | late_payments >= 4
  Approval is unlikely for applicants with fewer than two credit lines. | approve, unlikely | credit lines < 2
  Do not approve applicants with a credit scroe below 550. | not approve | credit_score < 550
  Applicants with an anual incme above 70000 are aproved. | approve | annual_income > 70000
  Applicants with above-average income are approved. | approve | annual_income > average
  Employed applicants with a score above 650 but debt under 20k are approved. | approve | employment is employed and credit_score > 650 and debt < 20000
  For retired applicants, an income above 30k or a cosigner means approval. | approve | employment is retired and (annual_income > 30000 or has_cosigner)
  Students with a cosigner or retired applicants with no debt are approved. | approve | (employment is student and has_cosigner) or (employment is retired and debt = 0)
  Approve applicants with a score over 800 even if they are unemployed. | approve | credit_score > 800
  Both income and debt above 50k: decline. | decline | annual_income > 50000 and debt > 50000
  Three or more late payments almost always mean a decline. | decline, almost always | late_payments >= 3
  More than 2 late payments mean that we decline. | decline | late_payments > 2
  Incomes under 25k rarely earn an approval. | approve, rarely | annual_income < 25000
  Thin files rarely go through. | approve, rarely | vague
  Applicants who seem trustworthy are approved. | approve | vague
  Wealthy applicants with a cosigner are approved. | approve | vague
  Applicants whose income dropped by more than 10,000 are declined. | decline | vague
  Decline if the spouse's income is below 20,000. | decline | vague
  Decline if income tax is above 9,000. | decline | vague
  Decline if debt / income > 0.5. | decline | debt / annual_income > 0.5
  Decline if income minus debt is below 5000. | decline | annual_income - debt < 5000
  Applicants with savings above 10,000 are approved. | approve | absent
  Applicants with a risk score over 70 are declined. | decline | absent
  Applicants with more than 3 children and an income under 30k are declined. | decline | absent
  If the marital status is divorced, decline. | decline | absent
  A low income makes approval unlikely. | approve, unlikely | annual_income is low
  It's unusual for someone with 5 late payments to get approved. | approve, rarely | late_payments = 5
  You need to be at least 21 to be approved. | approve | age >= 21
  No one under 18 gets approved. | approve, never | age < 18
  The higher the income, the more likely the approval. | approve, more likely | annual_income is higher
  Approve if not unemployed and age >= 21. | approve | employment is not unemployed and age >= 21
  Approve if it is not the case that debt is above 30k. | approve | debt <= 30000
  If income isn't above 20k, don't approve. | decline | annual_income <= 20000
  If income is no less than 40k and no greater than 90k, approve. | approve | annual_income between 40k and 90k
  Decline applicants aged 18 to 20, or those with no credit lines. | decline | age <= 20 or credit lines = 0
  Applicants with an income of two hundred and five thousand or less are approved. | approve | annual_income <= 205000
  Retired applicants, students, and the unemployed are usually declined. | decline, usually | employment in [retired, student, unemployed]
  Applicants who neither own a home nor have a cosigner are declined. | decline | not owns_home and not has_cosigner
  Applicants from any region but West are approved. | approve | region is not West
  owns_home == yes && debt < 5000 => approve | approve | owns_home and debt < 5000
  IF AGE > 60 AND INCOME < 20000 THEN DECLINE | decline | age > 60 and annual_income < 20000
  Not having a cosigner leads to a decline. | decline | not has_cosigner
  Unless there is a cosigner, students are declined. | decline | employment is student and not has_cosigner
  Applicants with income over 50k should be approved. They can afford it. | approve | annual_income > 50000
  The chance of approval is low if debt is above 50k. | decline | debt > 50000
  Applicants with debt over 50k have a 10% chance of being approved. | approve, 0.1 | debt > 50000
  Applicants with a single credit line are declined. | decline | credit lines = 1
  Applicants with a six-figure income are approved. | approve | vague
  An income of about 50k is approved. | approve | vague
  Applicants earning over 3,000 a month are approved. | approve | vague
  Applicants with more than 3 late payments in the last year are declined. | decline | vague
