_target_: dabench.acquisition.members.Members
reader: dabench.acquisition.digits.gtsrb
folder: GTSRB
members: [Final_Training/Images, Final_Test/Images, GT-final_test.csv]
counts: {train: 39209, test: 12630}
classes: 43
home: https://benchmark.ini.rub.de/gtsrb_dataset.html
mirrors:
  - base: https://sid.erda.dk/public/archives/daaeac0d7ce1152aea9b61d9f1e19370/
    files:
      - {url: GTSRB_Final_Training_Images.zip}
      - {url: GTSRB_Final_Test_Images.zip, md5: c7e4e6327067d32654124b0fe9e82185}
      - {url: GTSRB_Final_Test_GT.zip, md5: fe31e9c9270bbcd7b84b7f21a9d9d9e5}
