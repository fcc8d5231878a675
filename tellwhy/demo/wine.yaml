# scikit-learn's wine table: a chemical analysis of wines from three cultivars of Piedmont.
# The explanations are model-written. The last one is left to the NLI model.
labels: [Barolo, Grignolino, Barbera]
target: cultivar
explanations:
  - Wines with proline above 750 are usually Barolo.
  - If alcohol is above 13 and flavanoids are at least 2.5, it is almost always Barolo.
  - Wines with alcohol below 12.7 tend to be Grignolino.
  - Grignolino usually has a color intensity under 3.8.
  - If flavanoids are below 1.2, the wine is usually Barbera.
  - Most wines with a hue less than 0.8 are Barbera.
  - A wine with flavanoids over 2 is never Barbera.
  - Barbera often tastes sharp from its malic acid.
