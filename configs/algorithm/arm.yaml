_target_: dabench.algorithms.generalization.arm.ARM
label: ARM
summary: Appends a learned summary of the batch to each input.
order: 120
version: 1
needs: [arrays]
train_context: true # false gives the published form, whose context network stays random
dense: false # a context network of linear layers, as vectors always have
as_published: {algorithm.train_context: false}
when:
  mlp: &small {dense: true} # the published convolutions would cost 200 times what these models do
  small_cnn: *small
  linear: *small
  photos:
    run: {batch_size: 8}
