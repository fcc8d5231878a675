labels: [Puzzle, Racing, Role-playing, Action-adventure]
target: Genre
columns:
  Developer: [Nintendo EAD, Square Enix, Codemasters, PopCap Games, Ubisoft Montreal]
  Platform(s): ["PC", "PS2, Xbox", "Wii", "PC, PS3, Xbox 360", "Nintendo DS"]
  Release date: {days: ["1995-01-01", "2015-12-31"], format: "%B %d, %Y"}
  Sales: {range: [1, 30], format: "{} million"}
sentences: |
  Games developed by Square Enix are role playing games. | Role-playing | Developer is Square Enix
  Games released on Xbox are racing. | Racing | `Platform(s)` is "PS2, Xbox"
  Games that sold more than 10 million copies are racing. | Racing | Sales > 10000000
  If the publisher is Sega, it is racing. | Racing | absent
  Ubisoft products are puzzle games. | Puzzle | Developer is Ubisoft Montreal
