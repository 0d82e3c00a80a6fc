"""scikit-learn's objects that predict through other models."""
