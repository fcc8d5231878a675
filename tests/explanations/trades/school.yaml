labels: [pass, fail]
target: passed
columns:
  attendance: {range: [30, 100]}
  hours_studied: {range: [0, 40]}
  absences: {range: [0, 30]}
  midterm_score: {range: [0, 100]}
  final_score: {range: [0, 100]}
  tutoring: ["yes", "no"]
  internet_access: ["yes", "no"]
  parent_education: [none, primary, secondary, bachelor, master]
  grade_level: [9, 10, 11, 12]
  late_submissions: {range: [0, 9]}
  commute_minutes: {range: [5, 120]}
  part_time_job: ["yes", "no"]
  sex: [F, M]
sentences: |
  Students who attend at least 90% of classes pass. | pass | attendance >= 90
  Students who were absent more than ten times fail. | fail | absences > 10
  A commute of an hour and a half or more means fail. | fail | commute_minutes >= 90
  A commute of 1 hour 15 minutes or less means a pass. | pass | commute_minutes <= 75
  It is hard to pass with attendance under 60. | pass, unlikely | attendance < 60
  More than half of the tutored students pass. | pass, more likely | tutoring
  Tutoring has no effect on passing. | pass, equally likely | tutoring
  Attendance between 60% and 80% (inclusive) sometimes passes. | pass, sometimes | attendance between 60 and 80
  A midterm score in the bottom quartile predicts failure. | fail | midterm_score <= bottom(midterm_score, 25%)
  Students who score over 70 on both the midterm and the final pass. | pass | vague
  A score of 50 or higher on the midterm means a pass. | pass | midterm_score >= 50
  Students pass if attendance is greater that or equal to 80. | pass | attendance >= 80
  If attendance is below 40 than they will fail. | fail | attendance < 40
  A student passes if he or she has tutoring. | pass | tutoring
  Tutoring helps a student to pass. | pass | tutoring
  Tutored students pass. We see it every term. | pass | tutoring
  Low attendance is a strong sign of failure. | fail | attendance is low
  Boys are twice as likely to fail as girls. | fail, more likely | sex is M
  Students with low attendance are more at risk of failing. | fail, more likely | attendance is low
