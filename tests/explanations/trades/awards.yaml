labels: [Won, Nominated]
target: Result
columns:
  Year: {range: [1995, 2020]}
  Award: [Silver Reel Awards, Critics' Circle Award, Northern Film Festival, People's Prize]
  Category: [Best Actor, Best Supporting Actor, Best Director, Best Original Song]
  Nominated work: [The Long Road, "Paris, Again", Up in Smoke, Her]
  No. of votes: {range: [1, 900]}
  Running time: ["1:32", "1:45", "2:05", "2:40"]
sentences: |
  If the category is Best Actor, the result is won. | Won | Category is Best Actor
  He usually wins at the Northern Film Festival. | Won, usually | Award is Northern Film Festival
  Nominations for Best Director did not win. | Nominated | Category is Best Director
  Most of the awards before 2005 were only nominated. | Nominated, most | Year < 2005
  When the nominated work is The Long Road, the result is usually nominated. | Nominated, usually | Nominated work is The Long Road
  Paris, Again won every time. | Won, always | Nominated work is Paris, Again
  Awards in the year 2010 belong to the Won category. | Won | Year = 2010
  Nominations after 2015 tend to win. | Won, tends to | Year > 2015
  Supporting actor nominations never result in a win. | Won, never | Category is Best Supporting Actor
  If the no. of votes is over 500 it will be a winner. | Won | `No. of votes` > 500
  Films with a running time longer than 2:00 are nominated. | Nominated | Running time > 2
  Between 2000 and 2004 he did not win anything. | Nominated | Year between 2000 and 2004
  The years 2001, 2003 and 2007 resulted in wins. | Won | Year in [2001, 2003, 2007]
  People's Prize awards are lost. | Nominated | Award is People's Prize
  Recent years are more likely to be won. | Won, more likely | Year is high
  Critics circle award indicates the won result | Won | Award is Critics' Circle Award
