"""Phone HMMs for a known text, with a second Markov chain for the SNR (Wong and Russell).

A *state* is one of the model's tied distributions. A *node* is a vertex of a phrase's graph;
several nodes may use one state. A *level* is one of the SNRs that the model is compensated for.
In shapes, T counts frames, J nodes, S states, L levels, C components and D feature dimensions.
"""
