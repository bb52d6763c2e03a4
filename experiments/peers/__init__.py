"""The classifiers that mlclf is measured against. They share no code with it."""
