_target_: dabench.algorithms.arm.ARM
label: ARM
summary: Appends a learned summary of the batch to each input.
order: 120
needs: [arrays]
train_context: true # false gives the published form, whose context network stays random
when:
  photos:
    run: {batch_size: 8}
