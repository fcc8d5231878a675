labels: [low risk, medium risk, high risk]
target: risk
columns:
  Age: {range: [1, 95]}
  Sex: [M, F]
  BMI: {range: [160, 420], format: "{}e-1"}
  Systolic Blood Pressure: {range: [90, 200]}
  chol: {range: [120, 340]}
  HeartRate: {range: [45, 140]}
  temp_c: {range: [355, 410], format: "{}e-1"}
  smoker: [yes, no]
  diabetes: [yes, no]
  family_history: [yes, no]
  pain level: [none, mild, moderate, severe]
  exercise: [never, sometimes, often]
  blood type: [A, B, AB, O]
  visits: {range: [0, 12]}
sentences: |
  Smokers over 60 are high risk. | high risk | smoker and Age > 60
  Non-smokers under 40 are low risk. | low risk | not smoker and Age < 40
  Patients who smoke and have diabetes are at high risk. | high risk | smoker and diabetes
  Patients who do not smoke or have diabetes are low risk. | low risk | not smoker and not diabetes
  Patients without diabetes or a family history are usually low risk. | low risk, usually | not diabetes and not family_history
  Smokers and diabetics are never low risk. | low risk, never | smoker or diabetes
  Diabetic patients with a BMI of 30 or higher are high-risk. | high risk | diabetes and BMI >= 30
  A body mass index between 18.5 and 25 suggests low risk. | low risk | vague
  If systolic blood pressure is above 160 mmHg, the risk is high. | high risk | Systolic Blood Pressure > 160
  High blood pressure means high risk. | high risk | Systolic Blood Pressure is high
  Risk is low when cholesterol is low. | low risk | chol is low
  Cholesterol over 240 puts a patient at medium or high risk. | medium risk + high risk | chol > 240
  Men older than 55 with high cholesterol are high risk. | high risk | Sex is M and Age > 55 and chol is high
  Women aged 50 and over are medium risk. | medium risk | Sex is F and Age >= 50
  Female patients who have never smoked are low risk. | low risk | Sex is F and not smoker
  Elderly patients are seldom low risk. | low risk, seldom | Age is high
  Young patients tend to be low risk. | low risk, tends to | Age is low
  A heart rate above 120 bpm or below 50 is high risk. | high risk | HeartRate > 120 or HeartRate < 50
  A heart rate outside 60-100 indicates medium risk. | medium risk | HeartRate < 60 or HeartRate > 100
  A temperature of 39°C or above is high risk. | high risk | temp_c >= 39
  A temperature over 102.2 F is high risk. | high risk | temp_c > 39
  Patients in severe pain are high risk. | high risk | pain level is severe
  Patients with at least moderate pain are not low risk. | not low risk | pain level in [moderate, severe]
  Patients with no pain are low risk. | low risk | pain level is none
  Patients who never exercise are usually medium risk. | medium risk, usually | exercise is never
  Patients who exercise often are low risk. | low risk | exercise is often
  Blood type O is low risk. | low risk | blood type is O
  If blood type is A or AB, the risk is medium. | medium risk | blood type in [A, AB]
  Patients who visited more than 6 times are high risk. | high risk | visits > 6
  Patients with exactly one visit are low risk. | low risk | visits = 1
  High cholesterol and heart rate point to high risk. | high risk | chol is high and HeartRate is high
  When BMI is not above 25 and the patient is not a smoker, the risk is low. | low risk | BMI <= 25 and not smoker
  A patient is high risk if they are over 80, have diabetes, or smoke. | high risk | Age > 80 or diabetes or smoker
  A patient is low risk if they are under 30, don't smoke and have no family history. | low risk | Age < 30 and not smoker and not family_history
  Former smokers are medium risk. | medium risk | vague
  Heavy smokers are high risk. | high risk | vague
  Patients whose father had diabetes are medium risk. | medium risk | vague
  Patients who look frail are high risk. | high risk | vague
  Patients with a normal heart rate are low risk. | low risk | vague
  Glucose above 140 is high risk. | high risk | absent
