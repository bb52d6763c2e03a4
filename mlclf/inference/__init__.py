"""What a trained model needs to answer. It imports no torch and no scikit-learn."""
