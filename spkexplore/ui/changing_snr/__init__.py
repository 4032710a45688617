"""The controls of the Changing SNR page."""
