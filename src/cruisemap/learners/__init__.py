"""scikit-learn estimators: forest, consensus, network, VGPM, imputers."""
