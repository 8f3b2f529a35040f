"""SVM and KNN, which see rows only through kernels and distances."""
