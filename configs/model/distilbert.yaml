_target_: dabench.models.text.TextEncoder
summary: DistilBERT, or any Hugging Face encoder given as model.name=NAME.
order: 140
needs: [text]
memory_gb: 8
name: distilbert/distilbert-base-uncased
run: {optimizer: adamw, schedule: linear, clip: 1.0}
