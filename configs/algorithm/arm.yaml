_target_: dabench.algorithms.arm.ARM
label: ARM
summary: Appends a learned summary of the batch to each input.
order: 120
needs: [arrays]
train_context: true # false gives the published form, whose context network stays random
channels: 64 # in the context network of pictures
limits:
  channels: "[1, 4096]"
as_published: {algorithm.train_context: false}
when:
  mlp: &small {channels: 4} # the published context would cost 200 times what these models do
  small_cnn: *small
  linear: *small
  photos:
    run: {batch_size: 8}
