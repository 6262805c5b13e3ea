"""An activation for use elsewhere: as a PyTorch module, or as LaTeX."""
