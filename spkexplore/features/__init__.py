"""Feature extraction: framing, LPCC, MFCC, and one shared stage for VAD, deltas and CMN.

Samples are mono float32. Intermediate arrays are (coefficient_count, frame_count), so that loops
vectorise over frames. Finished feature vectors are (frame_count, feature_dim). Section and
equation numbers are those of Pillay (2010).
"""
