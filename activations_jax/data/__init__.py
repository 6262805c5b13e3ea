"""Data sets as arrays: readers, splits and preprocessing."""

from activations_jax.data.data_settings import DataSettings
from activations_jax.data.dataset import Dataset, Split, load
from activations_jax.data.preprocessing import Preprocessing
from activations_jax.data.source import Picture

__all__ = ["DataSettings", "Dataset", "Picture", "Preprocessing", "Split", "load"]
