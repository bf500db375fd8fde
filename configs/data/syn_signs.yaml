_target_: dabench.acquisition.members.Members
reader: dabench.acquisition.digits.syn_signs
folder: synthetic_data
aliases: [syn_signs]
members: [train, train_labelling.txt]
counts: {train: 100000}
classes: 43
home: http://graphics.cs.msu.ru/en/node/1337/
