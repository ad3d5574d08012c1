//! Headers to model, and model to outputs.
