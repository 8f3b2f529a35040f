"""Diabetic retinopathy from concentric rings of an OCT angiogram, each with its own vote."""
