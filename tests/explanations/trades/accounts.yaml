labels: [susp, actv, vip]
target: state
columns:
  complaints: {range: [0, 9]}
  price: {range: [5, 90]}
  rank: {range: [1, 20]}
sentences: |
  Accounts with over 5 complaints are suspended. | susp | complaints > 5
  A price rank above 10 means vip. | vip | vague
