"""BiDAF and MPCM."""
