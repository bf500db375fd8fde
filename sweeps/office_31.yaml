summary: Office-31's 6 pairs with the usual ResNet-50 recipe, transductive as in the literature.
datasets: [office_31]
setting: adaptation
transductive: true
pairs: all
algorithms: [erm, coral, mmd, dann, cdann, adda, mcc]
selections: [last, source_validation, bnm, oracle_best]
trials: 3
draws: 1
