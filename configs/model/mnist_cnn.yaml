_target_: dabench.models.mnist_cnn.MNISTCNN
summary: The leaderboard's four convolutions with group norm.
order: 10
version: 1
needs: [images]
