labels: [yes, no]
target: Attrition
columns:
  Age: {range: [19, 64]}
  Dept: [Sales, Engineering, HR, Customer Support, R&D]
  MonthlySalary: {range: [15, 120], format: "{}00"}
  tenure_months: {range: [1, 200]}
  OverTime: [Yes, No]
  JobSatisfaction: {range: [1, 5]}
  education: [High School, Bachelor, Master, PhD]
  remote: [true, false]
  commute_km: {range: [1, 70]}
  bonus %: {range: [0, 25], format: "{}%"}
  promotions: {range: [0, 4]}
  experience: ["<1", "1-3", "4-9", "10+"]
sentences: |
  Employees who work overtime are likely to leave. | yes, likely | OverTime
  Employees who don't work overtime usually stay. | no, usually | not OverTime
  People in Sales tend to quit. | yes, tends to | Dept is Sales
  Staff in the human resources department rarely resign. | yes, rarely | vague
  Attrition is yes if job satisfaction is 1 or 2. | yes | JobSatisfaction <= 2
  If job satisfaction is 4 or higher, attrition is no. | no | JobSatisfaction >= 4
  Attrition is common among employees with low job satisfaction. | yes, often | JobSatisfaction is low
  Attrition is high in Customer Support. | yes | Dept is Customer Support
  Attrition is low for remote workers. | no | remote
  There is no attrition in R&D. | no | Dept is "R&D"
  Employees with a tenure of less than a year are more likely to leave. | yes, more likely | tenure_months < 12
  Employees with more than 10 years of tenure do not leave. | no | tenure_months > 120
  Tenure under six months means they will probably leave. | yes, likely | tenure_months < 6
  Employees paid less than 3,000 a month often leave. | yes, often | MonthlySalary < 3000
  A salary of 8k+ reduces attrition. | no | MonthlySalary >= 8000
  Employees who commute more than 40 km are at high risk of leaving. | yes, very likely | commute_km > 40
  A long commute increases the chance of attrition. | yes, more likely | commute_km is high
  A bonus above 15 percent makes people stay. | no | `bonus %` > 15
  Employees with no bonus will leave. | yes | `bonus %` = 0
  Employees who have never been promoted tend to leave. | yes, tends to | promotions = 0
  Employees promoted at least twice stay. | no | promotions >= 2
  Employees with a master's degree or higher are unlikely to leave. | yes, unlikely | education in [Master, PhD]
  Engineers under 30 who work overtime usually leave. | yes, usually | Dept is Engineering and Age < 30 and OverTime
  Employees outside Sales and Engineering stay. | no | Dept not in [Sales, Engineering]
  Employees with 4 or more years of experience stay. | no | experience >= 4
  If experience is 1-3 then yes. | yes | experience between 1 and 3
  Remote employees with a satisfaction of 5 never leave. | yes, never | remote and JobSatisfaction = 5
  If overtime is yes and remote is no, then yes. | yes | OverTime and not remote
  If overtime is no, then no. | no | not OverTime
  Employees who dislike their manager leave. | yes | vague
  Employees whose salary has not increased leave. | yes | vague
