"""From a source to a model's rows: choosing the label and the model, aligning columns, training and evaluating."""
