_target_: dabench.acquisition.members.Members
reader: dabench.acquisition.digits.house_numbers
folder: SynthDigits
aliases: [syn_numbers, syn_digits]
members: [synth_train_32x32.mat, synth_test_32x32.mat]
counts: {train: 479400, test: 9553}
classes: 10
home: http://yaroslav.ganin.net
mirrors:
  - {drive: 0B9Z4d7lAwbnTSVR1dEFSRUFxOUU, name: SynthDigits.zip}
