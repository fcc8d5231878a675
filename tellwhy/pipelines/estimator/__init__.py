"""tellwhy as a scikit-learn estimator."""
