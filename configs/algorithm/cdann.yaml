defaults: [dann, _self_]
_target_: dabench.algorithms.generalization.cdann.CDANN
label: CDANN
summary: DANN with a discriminator that also knows the class.
order: 90
version: 1
needs: [classes]
when:
  unlabelled:
    _target_: dabench.algorithms.adaptation.cdan.CDAN
    label: CDAN
departs: The gradient penalty takes effect, and class weights do not depend on class numbers.
