# What a hotel review says about one aspect of the stay. {aspect} is filled in from each row.
labels:
  negative: The {aspect} is bad.
  neutral:
  positive: The {aspect} is good.
fallback: neutral  # no seed row is neutral, so it is what remains when neither description fits
metric: macro-f1
