"""From labelled texts and settings to a trained model."""
