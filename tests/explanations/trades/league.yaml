labels: ["1-4", "5-10", "Over 10"]
target: Final position
columns:
  Team: [Real Oviedo, FC Basel, Leeds United, São Paulo, Ajax, Lyon]
  W: {range: [0, 30]}
  Losses: {range: [0, 30]}
  Goals for: {range: [10, 90]}
  Goals against: {range: [10, 90]}
  Pts.: {range: [5, 95]}
  Attendance: {range: [2, 80], format: "{},500"}
  Year: {range: [1975, 2020]}
  Cup round: [1st, 2nd, 3rd, 4th]
  Venue: [Home, Away]
sentences: |
  Teams with more than 70 points finish 1-4. | 1-4 | `Pts.` > 70
  If points are below 30, the final position is over 10. | Over 10 | `Pts.` < 30
  Teams with 45 to 60 points end up in positions 5 to 10. | 5-10 | `Pts.` between 45 and 60
  When goals for is greater than 65, the position is between 1 and 4. | 1-4 | Goals for > 65
  Teams with over 10 losses will not be in 1-4. | not 1-4 | Losses > 10
  A position greater than 10 is likely when goals against exceed 60. | Over 10, likely | Goals against > 60
  If the team has at least 20 wins, the position is less than 5. | 1-4 | W >= 20
  Teams with fewer than 5 losses finish in the top 4. | 1-4 | Losses < 5
  Teams with 25 or more losses usually have a position of 5 or more. | 5-10 + Over 10, usually | Losses >= 25
  If goals for is higher than goals against, the position is 1-4. | 1-4 | Goals for > `Goals against`
  Sao Paulo and Ajax always finish 1-4. | 1-4, always | Team in [São Paulo, Ajax]
  Leeds usually finish 5-10. | 5-10, usually | Team is Leeds United
  If the team is Celtic, the position is 1-4. | 1-4 | Team is "Celtic"
  An attendance above 50 000 leads to the 1-4 category. | 1-4 | Attendance > 50000
  Before 1990 the position was mostly 5-10. | 5-10, most | Year < 1990
  In the 1980s, teams finished over 10. | Over 10 | Year between 1980 and 1989
  Teams that reach the third cup round are 1-4. | 1-4 | Cup round >= 3
  If the cup round is 1st then position is over 10. | Over 10 | Cup round = 1
  Away games give a position of 5-10. | 5-10 | Venue is Away
  More points lead to a better position. | 1-4 | `Pts.` is higher
